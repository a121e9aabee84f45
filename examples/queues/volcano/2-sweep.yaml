# Research borrows the whole cluster for four pods, and can go on with two.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: sweep
spec:
  queue: research
  minMember: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: sweep
  annotations:
    scheduling.k8s.io/group-name: sweep
    reckon.dev/sim-copies: "4"
    reckon.dev/sim-grace: 30s
spec:
  schedulerName: volcano
  containers:
    - name: main
      image: busybox
      resources:
        limits: {nvidia.com/gpu: 4}
