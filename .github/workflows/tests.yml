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
      # Ubuntu's own Chromium is a snap, which cannot read the pages that the tests write to /tmp.
      - id: chromium
        if: matrix.name == 'quick' || matrix.name == 'slow'
        uses: browser-actions/setup-chrome@v2
        with:
          install-chromedriver: true
      - name: Put Chromium and actionlint on the path, so that their tests do not skip
        if: matrix.name == 'quick' || matrix.name == 'slow'
        env:
          CHROMIUM: ${{ steps.chromium.outputs.chrome-path }}
          CHROMEDRIVER: ${{ steps.chromium.outputs.chromedriver-path }}
        run: |
          tools="$RUNNER_TEMP/tools"
          "$CONDA/bin/conda" create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge actionlint shellcheck
          ln -s "$CHROMIUM" "$tools/bin/chromium"
          ln -s "$CHROMEDRIVER" "$tools/bin/chromedriver"
          for tool in chromium chromedriver actionlint; do "$tools/bin/$tool" --version; done
          echo "$tools/bin" >> "$GITHUB_PATH"
      - run: tox ${{ matrix.arguments }}
