# The consensus on a plan to rename a column. alpha is the arbiter.

- last_message_has: ["Revise the plan so that"]
  answer: |
    <whole_plan>
    Rename the column orders.total to total_cents, with no downtime.

    1. Add the column total_cents.
    2. Deploy code that writes both columns and still reads total.
    3. Copy total into total_cents for the older rows, 1,000 rows at a time.
    4. Check that no row differs. Then deploy code that uses only total_cents.
    5. A week later, drop the column total.
    </whole_plan>
    <changes>The code now writes both columns during the move, and the copy runs in batches.</changes>

# Round 2 reviews the revised plan.
- last_message_has: ["Adjudicate each issue", "writes both columns"]
  answer: {decisions: [], verdict: APPROVE}
- model: gamma
  last_message_has: ["Review this plan", "writes both columns"]
  answer: |
    The batches keep each lock short, and the old column stays long enough to roll back.

    VERDICT: APPROVE
- last_message_has: ["Review this plan", "writes both columns"]
  answer: |
    Every order now reaches both columns, and step 4 checks that before anything relies on it.

    VERDICT: APPROVE

# Round 1 reviews the first plan.
- last_message_has: ["Adjudicate each issue"]
  answer:
    decisions:
      - {issue: 1, action: accept, reason: Nothing writes the new column until step 3.}
      - {issue: 2, action: accept, reason: The plan promises no downtime.}
      - {issue: 3, action: defer, reason: The other columns can follow in a change of their own.}
    verdict: REQUEST_CHANGES
- model: alpha
  last_message_has: ["Review this plan"]
  answer: |
    The new column is added before the old one is dropped, which is the right order.

    VERDICT: APPROVE
- model: beta
  last_message_has: ["Review this plan"]
  answer: |
    The old code keeps running between steps 2 and 3.

    - [correctness] Orders placed after the copy and before the deploy get no total_cents.

    VERDICT: REQUEST_CHANGES
- model: gamma
  last_message_has: ["Review this plan"]
  answer: |
    The copy is the risky step.

    - [ops] One UPDATE locks every row of orders until it ends, which stalls checkouts.
    - [scope] The other money columns should be renamed too.

    VERDICT: REQUEST_CHANGES
