name: Evalgate
description: Runs a suite against the base branch's baseline, and keeps one comment on the pull request up to date.
inputs:
  suite:
    description: The suite's file.
    default: suite.yaml
  flags:
    description: Further flags of `evalgate run`.
    default: ""
  name:
    description: Jobs that run one suite in different ways each need a name, to have their own baseline and comment.
    default: ""
  fallback-baseline:
    description: A JSON report in the repository, which is the baseline while the cache has none.
    default: ""
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: The token that reads the release and writes the comment.
    default: ${{ github.token }}
outputs:
  verdict:
    description: It is `passed`, `failed` or `undecided`, or `refused` if the suite could not be run.
    value: ${{ steps.gate.outputs.verdict }}
  reports:
    description: The folder that holds report.json, report.md, report.html and junit.xml.
    value: ${{ steps.gate.outputs.reports }}
runs:
  using: composite
  steps:
    - id: release
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        RELEASE_REPOSITORY: ${{ github.action_repository }}
        RELEASE_TAG: ${{ github.action_ref }}
      run: python3 "$GITHUB_ACTION_PATH/action/install.py"
    - id: build
      if: steps.release.outputs.build-key
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/evalgate/bin
        key: ${{ steps.release.outputs.build-key }}
    - if: steps.release.outputs.build-key && steps.build.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --force --path "$GITHUB_ACTION_PATH/crates/evalgate" --root "$RUNNER_TEMP/evalgate"
    - if: steps.release.outputs.build-key && steps.build.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/evalgate/bin
        key: ${{ steps.release.outputs.build-key }}

    - id: baseline
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        NAME: ${{ inputs.name }}
      run: python3 "$GITHUB_ACTION_PATH/action/baseline.py"
    - uses: actions/cache/restore@v5
      with:
        path: ${{ steps.baseline.outputs.path }}
        key: ${{ steps.baseline.outputs.commit-prefix }}
        restore-keys: |
          ${{ steps.baseline.outputs.commit-prefix }}
          ${{ steps.baseline.outputs.branch-prefix }}
    - id: gate
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        NAME: ${{ inputs.name }}
        FLAGS: ${{ inputs.flags }}
        FALLBACK_BASELINE: ${{ inputs.fallback-baseline }}
        COMMENT: ${{ inputs.comment }}
        TOKEN: ${{ inputs.token }}
      run: python3 "$GITHUB_ACTION_PATH/action/gate.py"
    - if: steps.gate.outputs.is-baseline == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.baseline.outputs.path }}
        key: ${{ steps.baseline.outputs.commit-prefix }}${{ github.run_id }}-${{ github.run_attempt }}
