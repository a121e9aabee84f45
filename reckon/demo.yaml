# The story that `reckon demo` tells.
apiVersion: v1
kind: Node
metadata:
  name: gpu
  creationTimestamp: "2026-01-01T09:00:00Z"
  annotations: {reckon.dev/sim-copies: "3"}
status:
  allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  annotations: {reckon.dev/sim-run: 8h}
spec:
  schedulerName: reckon
  containers:
    - name: main
      image: notebook
      resources:
        limits: {cpu: "4", nvidia.com/gpu: "1"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: finetune}
spec: {minMember: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: finetune
  annotations:
    scheduling.k8s.io/group-name: finetune
    reckon.dev/sim-copies: "2"
    reckon.dev/sim-run: 40m
spec:
  schedulerName: volcano
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      resources:
        limits: {cpu: "16", nvidia.com/gpu: "4"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: pretrain
  annotations: {reckon.dev/sim-at: 10m}
spec: {minMember: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: pretrain
  annotations:
    scheduling.k8s.io/group-name: pretrain
    reckon.dev/sim-copies: "2"
    reckon.dev/sim-at: 10m
spec:
  schedulerName: volcano
  restartPolicy: Never
  containers:
    - name: main
      image: trainer
      resources:
        limits: {cpu: "32", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Pod
metadata:
  name: evaluate
  annotations: {reckon.dev/sim-at: 15m, reckon.dev/sim-run: 2h}
spec:
  schedulerName: reckon
  restartPolicy: Never
  containers:
    - name: main
      image: evaluator
      resources:
        limits: {cpu: "8", nvidia.com/gpu: "2"}
