name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: quick, arguments: -e test }
          - { name: slow, arguments: -e test -- -m slow }
          - { name: ray, arguments: -e ray }
          - { name: docs, arguments: -e docs }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - name: Install LaTeX, and allow the namespaces that the tests make
        if: matrix.name != 'docs'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends poppler-utils texlive-latex-base texlive-latex-recommended
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: tox ${{ matrix.arguments }}
