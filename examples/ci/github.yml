# Save as .github/workflows/review.yml, on the default branch. To hold merges for the review,
# require the status check "brainstorm".
name: review

# pull_request_target runs this file as the default branch has it. The change is only read from git
# objects, so never add a step that checks it out or runs it: this job has your secrets.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions:
  # GitHub lets a token resolve threads only with this. With `read`, they are marked and left open.
  contents: write
  issues: read
  pull-requests: write
  statuses: write

jobs:
  review:
    # A push, a new target branch, a command, or a reply. GitHub gives no secrets to the job for a
    # reply on a fork's request, so the next `brainstorm review` answers that one.
    if: >-
      github.event_name == 'pull_request_target' && (github.event.action != 'edited' || github.event.changes.base)
      || github.event.issue.pull_request && contains(github.event.comment.body, 'brainstorm')
      || github.event.comment.in_reply_to_id && github.event.pull_request.head.repo.id == github.event.repository.id
    runs-on: ubuntu-latest
    # One request's jobs take turns. A new job replaces one that waits, so an outsider's comment gets
    # a queue of its own.
    concurrency: >-
      brainstorm-${{ github.event.pull_request.number || github.event.issue.number }}-${{
      github.event.comment && !contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'),
      github.event.comment.author_association) && github.actor || 'team' }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/brainstorm@v0.1.0
        with:
          models: "openai:gpt-6.1-sol,gemini:gemini-3.8-flash,anthropic:claude-sonnet-5-5"
          max-cost-usd: "5"
          state-secret: ${{ secrets.BRAINSTORM_STATE_SECRET }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
