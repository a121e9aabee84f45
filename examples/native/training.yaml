# A gang in Kubernetes' own API. It needs four GPUs in one rack, which only rack b has.
#   reckon simulate examples/native/training.yaml
apiVersion: v1
kind: Node
metadata: {name: a, labels: {example.com/rack: a}}
status: {allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 2}}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  labels: {example.com/rack: b}
  annotations: {reckon.dev/sim-copies: "2"}
status: {allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 2}}
---
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata:
  name: training
  annotations: {scheduling.volcano.sh/queue-name: default}
spec:
  schedulingPolicy:
    gang: {minCount: 4}
  schedulingConstraints:
    topology: [{key: example.com/rack}]
  disruptionMode: {all: {}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: training}
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    spec:
      schedulerName: reckon
      schedulingGroup: {podGroupName: training}
      restartPolicy: Never
      containers:
        - name: worker
          image: registry.example.com/training
          resources: {limits: {nvidia.com/gpu: 1}}
