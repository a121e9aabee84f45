# Ten minutes later product wants its half back. The sweep loses two pods, and keeps its minimum.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: release
  annotations:
    reckon.dev/sim-at: 10m
spec:
  queue: product
  minMember: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: release
  annotations:
    scheduling.k8s.io/group-name: release
    reckon.dev/sim-at: 10m
    reckon.dev/sim-copies: "2"
spec:
  schedulerName: volcano
  containers:
    - name: main
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 4}
