# For `reckon simulate` only: a real cluster, and `make lab`, have nodes of their own.
apiVersion: v1
kind: Node
metadata:
  name: gpu
  annotations:
    reckon.dev/sim-copies: "2"
status:
  allocatable:
    cpu: 96
    memory: 768Gi
    nvidia.com/gpu: 8
