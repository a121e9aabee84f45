# Volcano's own scheduler configuration. Without `reclaim`, nobody is evicted.
actions: enqueue, allocate, reclaim, backfill
tiers:
  - plugins: [{name: priority}, {name: gang}, {name: conformance}, {name: pdb}, {name: cdp}]
  - plugins: [{name: predicates}, {name: capacity}, {name: network-topology-aware}]
  - plugins: [{name: nodegroup, arguments: {strict: false}}]
