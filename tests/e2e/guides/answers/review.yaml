# The reviews of the example project's branch, `discount-codes`.

# A reply to the finding about unknown codes. Each model first reads the file that it names.
- last_message_has: ["The change's author has replied", "api.py"]
  answer:
    look: [{read: api.py}]
- model: alpha
  prompt_has: ["The change's author has replied"]
  answer:
    rulings:
      - {finding: F1, ruling: refuted, severity: low, of: "", file: api.py, quote: "except (KeyError, TypeError) as error:",
         reason: "quote() is the only caller, and it turns the KeyError into a 400 response."}
- model: beta
  prompt_has: ["The change's author has replied"]
  answer:
    rulings:
      - {finding: F1, ruling: refuted, severity: low, of: "", file: api.py, quote: "except (KeyError, TypeError) as error:",
         reason: "You are right. I had not read api.py, which catches the error."}
- model: gamma
  prompt_has: ["The change's author has replied"]
  answer:
    rulings:
      - {finding: F1, ruling: refuted, severity: low, of: "", file: api.py, quote: "except (KeyError, TypeError) as error:",
         reason: "An unknown code gets a 400 response, so the request does not crash."}

# After the fix, the panel is asked whether the open finding is fixed.
- last_message_has: ['"from_earlier_review":true', "does not divide the percentage"]
  answer:
    rulings:
      - {finding: '<<"(F\d)"[^\n]*does not divide>>', ruling: refuted, severity: low, of: "", file: cart.py,
         quote: "return amount - amount * percent // 100", reason: "10 percent off 2000 now gives 1800."}

# The first examination, of the finding that only alpha made.
- model: beta
  last_message_has: ["Test each against the code", "free shipping"]
  answer:
    rulings:
      - {finding: '<<"(F\d)"[^\n]*free shipping>>', ruling: upheld, severity: high, of: "", file: "", quote: "",
         reason: "total() passes the discounted amount to shipping(), so a code can add a shipping fee."}
- model: gamma
  last_message_has: ["Test each against the code", "free shipping"]
  answer:
    rulings:
      - {finding: '<<"(F\d)"[^\n]*free shipping>>', ruling: upheld, severity: high, of: "", file: "", quote: "",
         reason: "A cart of 5000 ships free without a code, and pays 495 with one."}

# The review after the fix finds nothing new.
- last_message_has: ["amount * percent // 100", "Give your review"]
  answer: {reviewed: true, findings: []}

# The first review. Only alpha looks for the callers.
- model: alpha
  last_message_has: ["def apply_discount", "Give your review"]
  answer:
    look: [{search: "total("}, {read: api.py}]
- model: alpha
  prompt_has: ["def apply_discount"]
  last_message_has: ["def quote"]
  answer:
    reviewed: true
    findings:
      - &percentage
        title: apply_discount does not divide the percentage by 100
        severity: critical
        category: correctness
        file: cart.py
        line: 23
        evidence: return amount - amount * percent
        description: With WELCOME10, a cart of 2000 cents comes to -18000, not 1800. Every code makes the total negative.
        suggestion: Divide by 100, and keep the result in whole cents.
        replacement: return amount - amount * percent // 100
        edits: []
      - title: A discount code can cost the customer free shipping
        severity: high
        category: correctness
        file: cart.py
        line: 31
        evidence: return amount + shipping(amount)
        description: Shipping is now worked out after the discount. A cart of 5000 ships free, but with 10 percent off it pays 495.
        suggestion: Pass the subtotal before the discount to shipping().
        replacement: return amount + shipping(subtotal(items))
        edits: []
- model: beta
  last_message_has: ["def apply_discount", "Give your review"]
  answer:
    reviewed: true
    findings:
      - *percentage
      - &unknown_code
        title: An unknown discount code raises KeyError in apply_discount
        severity: high
        category: correctness
        file: cart.py
        line: 22
        evidence: percent = DISCOUNTS[code]
        description: Customers type the code. A typo such as WELCOME1 raises KeyError, and the request crashes.
        suggestion: Check that the code exists, and tell the customer if it does not.
        replacement: ""
        edits: []
- model: gamma
  last_message_has: ["def apply_discount", "Give your review"]
  answer:
    reviewed: true
    findings: [*percentage, *unknown_code]
