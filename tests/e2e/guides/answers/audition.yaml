# The audition on the example project's history. Each review is of one commit, which adds one file.

# Every finding is the fault that was fixed. Findings in the same words reach the judge as one.
- last_message_has: ["Give the labels", '"F2"']
  answer: {caught: [F1, F2]}
- last_message_has: ["Give the labels"]
  answer: {caught: [F1]}

# Every model sees that the last page is lost.
- last_message_has: ["def page_count"]
  answer:
    reviewed: true
    findings:
      - {title: page_count drops the last page unless it is full, severity: high, category: correctness,
         file: catalog.py, line: 8, evidence: "return len(products) // PAGE_SIZE",
         description: "21 products give 1 page, so the last product is never shown.",
         suggestion: Round up., replacement: "", edits: []}

# alpha and beta see the faults in the stock and in the refunds.
- model: gamma
  last_message_has: ["def reserve"]
  answer: &nothing_found {reviewed: true, findings: []}
- last_message_has: ["def reserve"]
  answer:
    reviewed: true
    findings:
      - {title: reserve ignores the quantity when it checks the stock, severity: high, category: correctness,
         file: stock.py, line: 6, evidence: "if stock[product] <= 0:",
         description: "With 1 unit left, an order of 5 passes and leaves a stock of -4.",
         suggestion: Compare the stock with the quantity., replacement: "", edits: []}
- model: gamma
  last_message_has: ["def can_refund"]
  answer: *nothing_found
- model: beta
  last_message_has: ["def can_refund"]
  answer:
    reviewed: true
    findings:
      - {title: The 30-day limit on refunds never applies, severity: high, category: correctness,
         file: refunds.py, line: 8, evidence: "return (now - delivered_at).seconds <= REFUND_SECONDS",
         description: "For a delivery exactly a year ago, .seconds is 0, so the refund is allowed.",
         suggestion: Compare with timedelta(days=30)., replacement: "", edits: []}
- last_message_has: ["def can_refund"]
  answer:
    reviewed: true
    findings:
      - {title: can_refund is always true, severity: high, category: correctness,
         file: refunds.py, line: 8, evidence: "return (now - delivered_at).seconds <= REFUND_SECONDS",
         description: "timedelta.seconds leaves out the days, so it never reaches 30 days' worth.",
         suggestion: Use total_seconds()., replacement: "", edits: []}

# alpha and gamma see the shared list.
- model: beta
  last_message_has: ["class Wishlist"]
  answer: *nothing_found
- last_message_has: ["class Wishlist"]
  answer:
    reviewed: true
    findings:
      - {title: All new wishlists share one default list, severity: high, category: correctness,
         file: wishlists.py, line: 5, evidence: "def __init__(self, owner, products=[]):",
         description: "Python makes the default once, so one customer's products appear in another's list.",
         suggestion: Copy the list in the constructor., replacement: "", edits: []}

# No model blocks the two commits that have no fault.
- last_message_has: ["def dollars"]
  answer: *nothing_found
- last_message_has: ["def search"]
  answer: *nothing_found
