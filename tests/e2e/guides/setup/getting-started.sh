# shellcheck shell=bash
# This guide starts from nothing, so it gets no config.

# With fixed dates, the commits that a page makes have the same ids in every run.
export GIT_AUTHOR_DATE=2025-09-09T12:00:00Z GIT_COMMITTER_DATE=2025-09-09T12:00:00Z
