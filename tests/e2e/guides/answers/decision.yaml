# The debate on where the shop's job queue should live.

- last_message_has: ["act as its rapporteur"]
  prompt_has: ["Postgres or Redis"]
  answer: |
    ## Recommendation
    Keep the queue in Postgres, and claim jobs with `FOR UPDATE SKIP LOCKED`. The order and its email job then commit in one transaction, so neither can exist without the other.

    ## Key Tradeoffs
    - Workers poll, so a job may wait a second before it starts.
    - Finished jobs must be deleted, or the table will slow down.

    ## Strongest Disagreement
    Redis's queue libraries bring retries and a dashboard that the team would otherwise write. That was answered only in part: Postgres has such libraries too, but fewer.

    CHOICE: Postgres

- model: alpha
  last_message_has: ["This is round 1", "Postgres or Redis"]
  answer: |
    Postgres. Insert the job in the same transaction as the order, and no email can be lost or sent for an order that was rolled back. 2,000 jobs a day is far below what `SKIP LOCKED` handles.

    CHOICE: Postgres
- model: beta
  last_message_has: ["This is round 1", "Postgres or Redis"]
  answer: |
    Redis. Workers block on a list and need no polling, and the queue's writes stay off the database that takes the orders.

    CHOICE: Redis
- model: gamma
  last_message_has: ["This is round 1", "Postgres or Redis"]
  answer: |
    Redis. RQ and Celery bring retries, scheduling and a dashboard, which a team of two should not have to write.

    CHOICE: Redis

- model: alpha
  prompt_has: ["Postgres or Redis"]
  last_message_has: ["This is round 2"]
  answer: |
    Still Postgres. With Redis, a crash between the commit and the push loses the email. The usual cure is an outbox table, which is a Postgres queue anyway.

    CHOICE: Postgres
- model: beta
  prompt_has: ["Postgres or Redis"]
  last_message_has: ["This is round 2"]
  answer: |
    I change to Postgres. The argument about the shared transaction decides it: you said that no email may be lost, and at this volume my concern about load does not apply.

    CHOICE: Postgres
- model: gamma
  prompt_has: ["Postgres or Redis"]
  last_message_has: ["This is round 2"]
  answer: |
    I stay with Redis. A nightly check can resend the rare lost email, and that is less work than building retries and monitoring.

    CHOICE: Redis

# Short answers.
- model: alpha
  last_message_has: ["fast second opinion", "cents"]
  answer: Use whole cents. Floats can't hold 0.10 exactly, so their sums drift.
- model: beta
  last_message_has: ["fast second opinion", "cents"]
  answer: Whole cents, with the currency beside them, since not every currency has two decimals.
- model: gamma
  last_message_has: ["fast second opinion", "cents"]
  answer: Whole cents. Decide in one place how a discount or a tax is rounded.
