# A plain Job becomes a gang with one annotation. Beside training.yaml it has to wait.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  annotations:
    scheduling.volcano.sh/group-min-member: "3"
    reckon.dev/sim-at: 1m
spec:
  completions: 3
  parallelism: 3
  template:
    spec:
      schedulerName: reckon
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "3600"]
          resources:
            limits: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 4}
