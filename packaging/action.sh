#!/usr/bin/env bash
# The GitHub Action's one step. Its inputs come as variables, so that none is ever read as code.
set -euo pipefail

if ! command -v brainstorm > /dev/null; then
    export PATH=$RUNNER_TEMP/brainstorm/bin:$PATH
    if [[ ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
        BRAINSTORM_DOWNLOAD_URL=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF \
            BRAINSTORM_INSTALL_DIR=$RUNNER_TEMP/brainstorm/bin sh "$GITHUB_ACTION_PATH/packaging/install.sh"
    else
        # Only a release has binaries. From its own folder, so that the change's cargo settings stay out.
        (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path host --root "$RUNNER_TEMP/brainstorm")
    fi
fi

flags=(--pr "${PULL_REQUEST:?This is no pull request event. Set the input pull-request.}" --post --allow-empty)
[ -z "${FAIL_ON:-}" ] || flags+=(--fail-on "$FAIL_ON")
[ -z "${MODELS:-}" ] || flags+=(--models "$MODELS")
[ -z "${MAX_COST_USD:-}" ] || flags+=(--max-cost-usd "$MAX_COST_USD")
while IFS= read -r flag; do
    [ -z "$flag" ] || flags+=("$flag")
done <<< "${ARGUMENTS:-}"
exec brainstorm review "${flags[@]}" < /dev/null
