# A gang as a training operator would create it: a PodGroup, and pods that name it.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 3
  minTaskMember:
    master: 1
    worker: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: train-master
  annotations:
    scheduling.k8s.io/group-name: train
    volcano.sh/task-spec: master
    reckon.dev/sim-run: 1h
spec:
  schedulerName: volcano
  restartPolicy: Never
  containers:
    - name: main
      image: busybox
      command: [sleep, "3600"]
      resources:
        requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train-worker
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: train
        volcano.sh/task-spec: worker
        reckon.dev/sim-run: 1h
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "3600"]
          resources:
            limits: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 4}
