#!/usr/bin/env bash
# The GitHub Action's steps. Their inputs come as variables, so that none is ever read as code.
#
#   action.sh download    installs the release that fits, or else outputs a key for a build's cache
#   action.sh build       builds the action's own source
#   action.sh             reviews, after doing what is left of the above
set -euo pipefail

root=${RUNNER_TEMP:-${TMPDIR:-/tmp}}/brainstorm
export PATH=$root/bin:$PATH
is_installed() { command -v brainstorm > /dev/null; }

# Prints the tag of the release that was made from the action's own commit, or nothing.
release_tag() {
    [ -n "${ACTION_REF:-}" ] && [ -n "${ACTION_REPOSITORY:-}" ] || return 0
    if [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
        echo "$ACTION_REF"
        return
    fi
    local tag refs id name own=$ACTION_REF tagged=
    tag=v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
    if ! refs=$(GIT_TERMINAL_PROMPT=0 git ls-remote "$GITHUB_SERVER_URL/$ACTION_REPOSITORY" \
        "$tag" "$tag^{}" "$ACTION_REF" "$ACTION_REF^{}" 2> /dev/null); then
        echo "::warning::Can't check that $ACTION_REF is the commit of release $tag, whose version it has." >&2
        echo "$tag"
        return
    fi
    # An annotated tag's commit comes last, with ^{} after its name.
    while read -r id name; do
        name=${name%'^{}'}
        [ "$name" != "refs/tags/$tag" ] || tagged=$id
        [ "${name#refs/*/}" != "$ACTION_REF" ] || own=$id
    done <<< "$refs"
    [ "$own" != "$tagged" ] || echo "$tag"
}

# A download that fails its checksum ends the job. One that is not there leaves a build to be made.
download() {
    local tag status=0
    tag=$(release_tag)
    [ -n "$tag" ] || return 0
    BRAINSTORM_DOWNLOAD_URL=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$tag \
        BRAINSTORM_INSTALL_DIR=$root/bin sh "$GITHUB_ACTION_PATH/packaging/install.sh" > /dev/null || status=$?
    [ "$status" = 0 ] || [ "$status" = 2 ] || exit "$status"
}

build_key() {
    local digest
    digest=$(cd "$GITHUB_ACTION_PATH" && find -L Cargo.toml Cargo.lock core project host sdk/src -type f |
        LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
    echo "brainstorm-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest"
}

# It runs in the action's own folder, so that the repository's cargo settings stay out.
build() {
    echo "No release fits this version of the action on this machine, so brainstorm is built."
    (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path host --root "$root")
}

# Gets the request's commits as git objects, and checks nothing out. The token is in no argument and
# no file. If this fails, the review says on the request which commits it lacks.
fetch() {
    local header=http.${GITHUB_SERVER_URL:-https://github.com}/.extraheader login options=(--quiet --no-tags --no-recurse-submodules)
    login=$(printf 'x-access-token:%s' "${GITHUB_TOKEN:-}" | base64 | tr -d '\n') || return 0
    [ "$(git rev-parse --is-shallow-repository)" != true ] || options+=(--unshallow)
    # The empty value drops a login that the checkout has left, which would be sent as well.
    GIT_TERMINAL_PROMPT=0 GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0='' \
        GIT_CONFIG_KEY_1=$header GIT_CONFIG_VALUE_1="Authorization: Basic $login" \
        git fetch "${options[@]}" origin '+refs/heads/*:refs/remotes/origin/*' "refs/pull/$PULL_REQUEST/head" || true
}

# Adds one line of the input `arguments` to `flags`. A line that is no flag is one value.
add_arguments() {
    local line=$1 word rest
    local one_flag='^(--[a-z-]+)(=| +)([^-"'\''].*)$'
    local then_short_flag='^--[a-z-]+(=| +)[^ ]+ +(-[a-z] |-y$)'
    local next_word='^ *([^ "'\'']*)("([^"]*)"|'\''([^'\'']*)'\'')?( +(.*))?$'
    if [[ $line != -* ]]; then
        flags+=("$line")
    elif [[ $line != *' --'[a-z]* && ! $line =~ $then_short_flag && $line =~ $one_flag ]]; then
        flags+=("${BASH_REMATCH[1]}=${BASH_REMATCH[3]}")
    else
        rest=$line
        while [ -n "$rest" ]; do
            if ! [[ $rest =~ $next_word ]]; then
                echo "::error::A line of the input arguments has a quote that is not closed. Put each flag on a line of its own." >&2
                exit 2
            fi
            word=${BASH_REMATCH[1]}${BASH_REMATCH[3]}${BASH_REMATCH[4]}
            rest=${BASH_REMATCH[6]}
            flags+=("$word")
        done
    fi
}

review() {
    flags=(--pr "${PULL_REQUEST:?This is no pull request event. Set the input pull-request.}" --post --allow-empty)
    [ -z "${FAIL_ON:-}" ] || flags+=(--fail-on "$FAIL_ON")
    [ -z "${MODELS:-}" ] || flags+=(--models "$MODELS")
    [ -z "${MAX_COST_USD:-}" ] || flags+=(--max-cost-usd "$MAX_COST_USD")
    while IFS=$' \t\r' read -r line; do
        [ -z "$line" ] || add_arguments "$line"
    done <<< "${ARGUMENTS:-}"
    is_installed || download
    is_installed || build
    fetch
    exec brainstorm review "${flags[@]}" < /dev/null
}

case ${1:-review} in
    download)
        is_installed || download
        is_installed || echo "build-key=$(build_key)" >> "$GITHUB_OUTPUT"
        ;;
    build) build ;;
    review) review ;;
esac
