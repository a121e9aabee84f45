# Two nodes of eight GPUs, and two teams that each deserve half of them.
apiVersion: v1
kind: Node
metadata:
  name: gpu
  annotations:
    reckon.dev/sim-copies: "2"
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
spec:
  deserved: {nvidia.com/gpu: 8}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: product
spec:
  deserved: {nvidia.com/gpu: 8}
  capability: {nvidia.com/gpu: 8}
