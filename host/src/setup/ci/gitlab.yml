# Save as .gitlab/brainstorm.yml, and include it in .gitlab-ci.yml.
#
# Add these CI/CD variables: GITLAB_TOKEN (an access token with the api scope),
# BRAINSTORM_STATE_SECRET, and your providers' keys. Mask them, and clear "Protect variable": a
# merge request's pipeline gets no protected variables.

# Without these rules, a merge request's pipeline would hold only the review, and failing tests could
# merge. Your own `workflow`, and any job with `rules` or `only`, must allow merge request pipelines:
# a job that runs only for branches is no part of the merge check.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # The merge request's pipeline tests this push already.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_COMMIT_REF_PROTECTED != "true"
      when: never
    - when: always

brainstorm-review:
  # If your `stages` has no `test`, name one that it has.
  stage: test
  needs: []
  image: buildpack-deps:bookworm-scm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # For a fork's request, a maintainer runs a pipeline on the default branch, with BRAINSTORM_MR
    # set to its number. Its code is then only read from git objects.
    - if: $BRAINSTORM_MR
  # One request's jobs take turns.
  resource_group: brainstorm-$CI_MERGE_REQUEST_IID$BRAINSTORM_MR
  variables:
    GIT_DEPTH: "0"
    MODELS: @MODELS@
    @VARIABLES@
  before_script:
    - curl -fsSL https://github.com/@REPOSITORY@/releases/download/v@VERSION@/install.sh | sh
  script:
    - number=${CI_MERGE_REQUEST_IID:-$BRAINSTORM_MR}
    # In a fork's own pipeline this fails, and the review then says what to do.
    - git fetch --quiet origin "+refs/heads/*:refs/remotes/origin/*" "refs/merge-requests/$number/head" || true
    - >
      ~/.local/bin/brainstorm review --pr "$number" --post --allow-empty --models "$MODELS"
      --max-cost-usd @CAP@ --format codequality > code-quality.json
  artifacts:
    when: always
    reports:
      codequality: code-quality.json
