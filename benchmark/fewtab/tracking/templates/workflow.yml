name: Gate

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  # A pull request's code gets no token that can write, whether or not it comes from a fork.
  pull-request:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "%python"
      - uses: ./.github/actions/gate

  # Nights need no concurrency group, as two at once both reach the history's branch.
  night:
    if: >-
      github.event_name == 'schedule' || (github.event_name == 'workflow_dispatch'
      && github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "%python"
      - uses: ./.github/actions/gate
        with:
          branch: fewtab-history
