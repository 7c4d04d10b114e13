name: Gate
description: Gates a pull request against its base, or a night against the committed baseline

inputs:
  experiment:
    description: The experiment's file, or the name of a built-in one
    default: gate.toml
  requirements:
    description: The requirements file to install. Leave it empty if fewtab is installed already.
    default: .github/gate-requirements.txt
  branch:
    description: The branch that keeps the history. Without one, nothing is pushed.
    default: ""
  nightly:
    description: The command that runs a night
    default: fewtab nightly

runs:
  using: composite
  steps:
    - name: Install fewtab and the project
      if: inputs.requirements != ''
      shell: bash
      env:
        REQUIREMENTS: ${{ inputs.requirements }}
      run: |
        python -m pip install --quiet "uv>=0.8"
        if ! { uv pip install --system --torch-backend cpu -r "$REQUIREMENTS" && fewtab --version; }; then
          echo "::error::fewtab could not be installed. Check each line of $REQUIREMENTS, and commit any wheel that it names."
          exit 1
        fi

    # GitHub checks out the pull request merged into its base, which is the first parent.
    - name: Gate the pull request against its base
      if: github.event_name == 'pull_request'
      shell: bash
      env:
        EXPERIMENT: ${{ inputs.experiment }}
      run: |
        status=0
        fewtab compare "$EXPERIMENT" --commits HEAD^1 HEAD --reports "$RUNNER_TEMP/gate" || status=$?
        if ! git diff --quiet HEAD^1 HEAD -- "results/$(basename "$EXPERIMENT" .toml)/baseline"; then
          reason="This pull request accepts a new baseline"
        elif [ "$status" -eq 128 ]; then
          reason="This pull request could not be compared with its base"
        else
          exit "$status"
        fi
        echo "$reason, so the comparison with the committed baseline decides." | tee -a "$GITHUB_STEP_SUMMARY"
        fewtab nightly "$EXPERIMENT" --reports "$RUNNER_TEMP/gate"

    - name: Run a night
      if: github.event_name != 'pull_request'
      shell: bash
      env:
        EXPERIMENT: ${{ inputs.experiment }}
        BRANCH: ${{ inputs.branch }}
        NIGHTLY: ${{ inputs.nightly }}
      run: |
        read -ra command <<< "$NIGHTLY"
        "${command[@]}" "$EXPERIMENT" ${BRANCH:+--branch "$BRANCH"} --reports "$RUNNER_TEMP/gate"

    # A summary cannot show the plots, which are in the artifact.
    - name: Write the job's summary
      if: ${{ !cancelled() }}
      shell: bash
      run: |
        shopt -s nullglob
        for page in "$RUNNER_TEMP"/gate/*/*-compare.md "$RUNNER_TEMP"/gate/*.md; do
          { echo; grep -v '^!\[' "$page"; } >> "$GITHUB_STEP_SUMMARY"
        done

    - name: Keep the report
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ github.job }}-report
        path: ${{ runner.temp }}/gate
        overwrite: true

    # Unpacked into results/, this lets you accept the night as the baseline.
    - name: Keep the night's runs
      if: ${{ !cancelled() && github.event_name != 'pull_request' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ github.job }}-results
        path: |
          results/*/history.jsonl
          results/*/latest/
        overwrite: true
