name: Set up
description: Python and tox, with pip's downloads cached

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        cache: pip
        cache-dependency-path: constraints.txt
    - run: python -m pip install --constraint constraints.txt tox
      shell: bash
