# Beside Volcano or Kueue, which keep their CRDs, jobs and queues: Reckon only places pods, of the
# namespaces and on the nodes that have this label. See docs/canary.md.
scope:
  namespaceSelector:
    matchLabels: {reckon.dev/canary: "true"}
  nodeSelector:
    matchLabels: {reckon.dev/canary: "true"}
  duties: [place]
config:
  schedulerNames: [reckon]
crds:
  kueue: false
  volcano: false
