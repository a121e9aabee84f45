# Submitted to the hub. `train` needs eight GPUs on each of two nodes, so it goes to east, though
# west has more. `sweep` fits either, and goes to the cheaper.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: eight-gpus}
spec:
  spec:
    devices:
      requests: [{name: gpus, exactly: {deviceClassName: gpu.example.com, count: 8}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  managedBy: kueue.x-k8s.io/multikueue
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {reckon.dev/sim-run: 2h}
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: eight-gpus}]
      containers:
        - name: main
          image: busybox
          resources: {requests: {cpu: "4"}, claims: [{name: gpus}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu}
spec:
  spec:
    devices:
      requests: [{name: gpus, exactly: {deviceClassName: gpu.example.com, count: 1}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: sweep}
spec:
  managedBy: kueue.x-k8s.io/multikueue
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations: {reckon.dev/sim-run: 10m}
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: one-gpu}]
      containers:
        - name: main
          image: busybox
          resources: {requests: {cpu: "4"}, claims: [{name: gpus}]}
