# shellcheck shell=bash
# Runs before the commands of the guide to pull requests. The guide itself defines `api` and MY_NAME.

# shellcheck source=tests/e2e/guides/setup/default.sh
source "$SETUP/default.sh"

# Says whether Gitea has taken in the last push: it knows the commit, and so does any pull request.
has_taken_in_push() {
    local commit
    commit=$(git rev-parse HEAD)
    [ "$(api "repos/$MY_NAME/shop/branches/discount-codes" | jq -r .commit.id)" = "$commit" ] &&
        api "repos/$MY_NAME/shop" | jq --exit-status '.empty | not' &&
        ! git ls-remote origin 'refs/pull/*/head' | grep -v "$commit"
}

# The guide sleeps after a push. The test waits for the event instead, which can't be too short.
sleep() {
    for _ in {1..600}; do
        has_taken_in_push > /dev/null 2>&1 && return
        command sleep 0.1
    done
    echo "Gitea has not taken in the push."
}
