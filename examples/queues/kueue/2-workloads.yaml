# These Workloads have no owner, so they are quota alone and need no nodes.
# The sweep borrows four GPUs. At ten minutes the release evicts it, and later it runs again.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: sweep
  annotations:
    reckon.dev/sim-run: 2h
    reckon.dev/sim-grace: 30s
spec:
  queueName: research
  podSets:
    - name: main
      count: 3
      template:
        spec:
          containers:
            - name: main
              image: busybox
              resources:
                limits: {nvidia.com/gpu: 4}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: release
  annotations:
    reckon.dev/sim-at: 10m
    reckon.dev/sim-run: 1h
spec:
  queueName: product
  podSets:
    - name: main
      count: 2
      template:
        spec:
          containers:
            - name: main
              image: busybox
              resources:
                limits: {nvidia.com/gpu: 4}
