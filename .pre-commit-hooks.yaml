# Both run the brainstorm on your PATH. Add flags under `args`.
- id: brainstorm-review
  name: brainstorm review
  description: Has a panel of models review what is staged, and stops the commit unless they approve.
  entry: brainstorm review --staged --allow-empty
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: brainstorm-review-lenient
  name: brainstorm review
  description: The same, but lets the commit through while providers are down, or for someone who has no key.
  entry: brainstorm review --staged --allow-empty --allow-unavailable
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
