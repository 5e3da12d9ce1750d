name: brainstorm review
description: Has a panel of models review a pull request and test each other's findings, posts the result, and answers replies.

inputs:
  models:
    description: The panel, as provider:model with commas between. By default, each provider whose key the job has.
    default: ""
  fail-on:
    description: The least severity that blocks. By default the config's, or else high.
    default: ""
  max-cost-usd:
    description: No call starts that could take the cost past this.
    default: ""
  arguments:
    description: Further flags for `brainstorm review`, as you would type them. Nothing in them is expanded.
    default: ""
  state-secret:
    description: A random secret of the repository's. With it, a new push is reviewed only for what is new.
    default: ""
  token:
    description: It needs to write to pull requests and statuses. With less, the findings become annotations.
    default: ${{ github.token }}
  pull-request:
    description: The pull request's number.
    default: ${{ github.event.pull_request.number || github.event.issue.number }}

runs:
  using: composite
  steps:
    - id: download
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" download'
    - id: cache
      if: steps.download.outputs.build-key
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/brainstorm/bin
        key: ${{ steps.download.outputs.build-key }}
    - id: build
      if: steps.download.outputs.build-key && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" build'
    # The build is saved now, since a job that fails for its findings saves nothing at its end.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/brainstorm/bin
        key: ${{ steps.download.outputs.build-key }}
    - shell: bash
      env:
        MODELS: ${{ inputs.models }}
        FAIL_ON: ${{ inputs.fail-on }}
        MAX_COST_USD: ${{ inputs.max-cost-usd }}
        ARGUMENTS: ${{ inputs.arguments }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        BRAINSTORM_STATE_SECRET: ${{ inputs.state-secret }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh"'
