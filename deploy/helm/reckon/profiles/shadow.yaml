# Beside the scheduler that you have: no CRDs, no webhooks, and only the rights to list and watch.
shadow: true
crds:
  kueue: false
  volcano: false
  reckon: false
webhooks:
  enabled: false
web:
  enabled: false # On, it may also ask the API server about the tokens of the page's users.
priorityClass:
  create: false # It must not preempt what it observes.
