name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  actions: read
  contents: read

# Two nights at once would each add to their own copy of the history.
concurrency: nightly

jobs:
  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - id: history
        name: Add the last artifact's nights to the committed ones. Their lines sort by time.
        env:
          GH_TOKEN: ${{ github.token }}
          LAST_RUN: >-
            [.artifacts[] | select(.expired | not) | .workflow_run
            | select(.head_branch == env.GITHUB_REF_NAME and .head_repository_id == .repository_id)
            | .id] | max // empty
        run: |
          history=results/nightly/history.jsonl
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=nightly" --jq "$LAST_RUN")
          if [ -z "$run" ]; then
            echo "::warning::No earlier artifact, so the history has only the committed nights."
            exit 0
          fi
          gh run download "$run" --name nightly --dir "$RUNNER_TEMP/last"
          LC_ALL=C sort -u -o "$history" "$history" "$RUNNER_TEMP/last/$history"
      - name: Remove the committed report, so that it cannot pass for tonight's
        run: rm -f reports/nightly.md
      - run: tox -e nightly
      - if: ${{ !cancelled() && hashFiles('reports/nightly.md') != '' }}
        name: Job summary
        run: grep -v '^!\[' reports/nightly.md >> "$GITHUB_STEP_SUMMARY"
      # The next night starts from this, so it must hold the earlier ones.
      - if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        uses: actions/upload-artifact@v6
        with:
          name: nightly
          overwrite: true
          retention-days: 90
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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
        with:
          torch: auto
      - run: tox -e gpu
      - if: ${{ !cancelled() }}
        name: The gate, with CUDA against the baseline
        run: |
          rm -f reports/nightly.md
          tox -e nightly -- --device cuda
      - if: ${{ !cancelled() && hashFiles('reports/nightly.md') != '' }}
        name: Job summary
        run: grep -v '^!\[' reports/nightly.md >> "$GITHUB_STEP_SUMMARY"
