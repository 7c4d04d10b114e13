name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two nights at once would each add to their own copy of the history.
concurrency: nightly

jobs:
  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: cp results/nightly/history.jsonl "$RUNNER_TEMP/committed.jsonl"
      - id: history
        uses: actions/cache/restore@v4
        with:
          path: results/nightly/history.jsonl
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - if: steps.history.outputs.cache-matched-key == ''
        run: echo "::warning::No cached history. Earlier nights, if any, are in the last run's artifact."
      - name: Merge the cached and the committed nights, whose lines sort by time
        run: LC_ALL=C sort -u -o results/nightly/history.jsonl results/nightly/history.jsonl "$RUNNER_TEMP/committed.jsonl"
      - name: Remove the committed report, so that it cannot pass for tonight's
        run: rm -f reports/nightly.md
      - run: tox -e nightly
      - if: ${{ !cancelled() && hashFiles('reports/nightly.md') != '' }}
        uses: actions/cache/save@v4
        with:
          path: results/nightly/history.jsonl
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && hashFiles('reports/nightly.md') != '' }}
        name: Job summary
        run: grep -v '^!\[' reports/nightly.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: |
            results/nightly/history.jsonl
            results/nightly/latest/
            reports/nightly*

  gpu:
    # Set this repository variable to true once a runner has the labels below.
    if: vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: tox -e speed -- --device cuda
      - if: ${{ !cancelled() }}
        name: The gate, with CUDA against the baseline
        run: |
          rm -f reports/nightly.md
          tox -e nightly -- --device cuda
      - if: ${{ !cancelled() && hashFiles('reports/nightly.md') != '' }}
        name: Job summary
        run: grep -v '^!\[' reports/nightly.md >> "$GITHUB_STEP_SUMMARY"
