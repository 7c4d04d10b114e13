PYTHON ?= python3
GPU_PYTHON ?= 3.12
PIP = -m pip install --quiet --constraint constraints.txt

.PHONY: demo test slow cluster docs speed speed-avx2 gpu gpu-wheels nightly

demo: .venv/installed
	.venv/bin/fewtab run demo

test: .tox/runner/installed
	.tox/runner/bin/tox

slow: .tox/runner/installed
	.tox/runner/bin/tox -- -m slow

cluster: .tox/runner/installed
	.tox/runner/bin/tox -e ray

docs speed speed-avx2: .tox/runner/installed
	.tox/runner/bin/tox -e $@

gpu:
	$(PYTHON) tests/speed/gpu.py

gpu-wheels:
	$(PYTHON) tests/speed/gpu.py --pack $(GPU_PYTHON)

nightly: .tox/runner/installed
	.tox/runner/bin/tox -e nightly

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) --editable .
	touch $@

.tox/runner/installed: constraints.txt
	$(PYTHON) -m venv .tox/runner
	.tox/runner/bin/python $(PIP) tox
	touch $@
