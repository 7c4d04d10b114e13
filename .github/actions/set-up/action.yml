name: Set up
description: Python, and tox installing through uv, which can choose torch's build

inputs:
  torch:
    description: cpu, which leaves out the CUDA libraries, or auto, for the runner's driver
    default: cpu

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - run: python -m pip install --constraint constraints.txt tox "uv>=0.8"
      shell: bash
    - run: |
        install="uv pip install --quiet --torch-backend $TORCH --constraint constraints.txt {opts} {packages}"
        echo "TOX_OVERRIDE=testenv.allowlist_externals=uv;testenv.install_command=$install" >> "$GITHUB_ENV"
      env:
        TORCH: ${{ inputs.torch }}
      shell: bash
