# Every setting, at its default. Pass it with --config.
apiVersion: reckon.dev/v1alpha1
kind: Configuration
schedulerNames: [reckon, volcano]
# What is Reckon's: see docs/canary.md. An empty selector selects everything.
scope:
  namespaceSelector: {}
  nodeSelector: {}
  duties: [place, admit, operate]
# Or best-fit, pack or spread: see docs/packing.md.
placement: least-waste
repairTimeout: 5m
bindingTimeout: 10m
# How long a gang waits for its volumes before it gives up its room.
volumeTimeout: 10m
roundSize: 500
requireFit: auto
reserveAfter: never
division: by-weight
fairSharing: false
preempt: false
preemptByShare: false
reclaim: false
minRunTime: 0
evictionTimeout: 10m
evictionNotice: 0s
# Failing hardware and autoscalers: see docs/hardware.md.
replacementTimeout: 2m
avoidAfter: 2
avoidFor: 15m
waitForNodes: 0s
pinHeldNodes: auto
# Ending more running pods than the greater of these two, within the interval, trips a brake.
evictionCap: {pods: 300, percent: 25, interval: 5m}
# A member cluster whose connector is not heard for so long is frozen.
silenceTimeout: 40s
