# Add to .gitlab-ci.yml. Set these masked variables: your providers' keys, GITLAB_TOKEN (an access
# token with the api scope) and BRAINSTORM_STATE_SECRET. Replace OWNER in the address of the release.
brainstorm-review:
  image: buildpack-deps:bookworm-scm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Two runs at once could both post a finding.
  resource_group: review-$CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
    BRAINSTORM_INSTALL_DIR: /usr/local/bin
  script:
    - curl -fsSL https://github.com/OWNER/brainstorm/releases/download/v0.1.0/install.sh | sh
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - >
      brainstorm review --pr "$CI_MERGE_REQUEST_IID" --post --allow-empty --max-cost-usd 5
      --format codequality > code-quality.json
  artifacts:
    when: always
    reports:
      codequality: code-quality.json
