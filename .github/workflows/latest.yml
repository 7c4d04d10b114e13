name: Latest libraries

# The other workflows install the versions in constraints.txt. This one shows what newer ones break.
on:
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  latest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      FEWTAB_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14" # the newest that pyproject.toml allows
      - name: Install without constraints
        run: |
          python -m pip install "uv>=0.8"
          uv pip install --system --torch-backend cpu --editable '.[dev,all]'
          uv pip freeze --system
      - name: Test the code that calls the libraries, and fail if it uses anything deprecated
        run: >-
          pytest -n 2 -m "not slow"
          -o "filterwarnings=error::DeprecationWarning:fewtab.*" -W error::FutureWarning
          tests/baselines tests/methods tests/golden
          tests/benchmark/datasets tests/benchmark/evaluation tests/benchmark/nn
          tests/benchmark/protocols tests/benchmark/sklearn_api tests/benchmark/statistics
      - name: Run the demo, and add a method to the committed results
        if: ${{ !cancelled() }}
        env:
          PYTHONWARNINGS: error::FutureWarning
        run: |
          fewtab run demo
          fewtab run tutorial -m examples/stacked_transfer.py:Stacked
          fewtab run tutorial --dry-run | grep -F " 0 to run"
