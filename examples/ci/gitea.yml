# Save as .gitea/workflows/review.yml, or .forgejo/workflows/review.yml, on the default branch. To
# hold merges for the review, require the status check "brainstorm".
name: review

# pull_request_target runs this file as the target branch has it. The change is only read from git
# objects, so never add a step that checks it out or runs it: this job has your secrets.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

jobs:
  review:
    # A push, a new target branch, or a comment that is not our own. The job for a review of a fork's
    # request gets no secrets, so it is left out.
    if: >-
      github.event_name == 'pull_request_target' && (github.event.action != 'edited' || github.event.changes.ref)
      || github.event.issue.pull_request && !startsWith(github.event.comment.body, '<!-- brainstorm:')
      || github.event_name == 'pull_request_review_comment' && github.event.pull_request.head.repo.id == github.event.repository.id
    runs-on: ubuntu-latest
    # One person's jobs on a request take turns, on versions that know this key. In a shared queue,
    # a stranger's comment could replace a job that waits.
    concurrency:
      group: brainstorm-${{ github.event.pull_request.number || github.event.issue.number }}-${{ github.actor }}
    env:
      NUMBER: ${{ github.event.pull_request.number || github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
      - name: Install brainstorm
        shell: bash
        run: curl -fsSL https://github.com/OWNER/brainstorm/releases/download/v0.1.0/install.sh | sh
      - name: Review
        shell: bash
        run: |
          git fetch --quiet origin "+refs/heads/*:refs/remotes/origin/*" "refs/pull/$NUMBER/head"
          ~/.local/bin/brainstorm review --pr "$NUMBER" --post --allow-empty --models "$MODELS" --max-cost-usd 5
        env:
          MODELS: "openai:gpt-6.1-sol,gemini:gemini-3.8-flash,anthropic:claude-sonnet-5-5"
          GITEA_TOKEN: ${{ secrets.BRAINSTORM_TOKEN }}
          BRAINSTORM_STATE_SECRET: ${{ secrets.BRAINSTORM_STATE_SECRET }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
