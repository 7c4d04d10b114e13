name: Nightly

# The gate's steps are the action that `fewtab init` copies into other repositories.
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
  pull_request:
    paths: [benchmark/**, methods/**, baselines/**, results/nightly/**, constraints.txt]

permissions:
  contents: read

jobs:
  pull-request:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 135
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: |
          tox -e nightly --notest
          echo "$PWD/.tox/nightly/bin" >> "$GITHUB_PATH"
      - uses: ./benchmark/fewtab/tracking/templates/action
        with:
          experiment: nightly
          requirements: ""

  # Only this job may write, and only a night of main reaches the history.
  cpu:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
      - uses: ./benchmark/fewtab/tracking/templates/action
        with:
          experiment: nightly
          requirements: ""
          nightly: tox -e nightly --
          branch: fewtab-history

  gpu:
    # Set this repository variable to true once a runner has the labels below.
    if: github.event_name != 'pull_request' && vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
        with:
          torch: auto
      - name: Test the CUDA code, and measure its speed
        run: |
          tox -e nightly --notest
          .tox/nightly/bin/pytest tests/benchmark/nn/test_gpu_path.py
          make gpu PYTHON=.tox/nightly/bin/python
      - if: ${{ !cancelled() }}
        name: The gate, with CUDA against the baseline
        uses: ./benchmark/fewtab/tracking/templates/action
        with:
          experiment: nightly
          requirements: ""
          nightly: tox -e nightly -- --device cuda
