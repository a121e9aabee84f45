# A gang that shares a new dataset volume, and needs scratch disks that only zone b has.
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {zone: a}
  annotations: {reckon.dev/sim-copies: "2"}
status: {allocatable: {cpu: "8", nvidia.com/gpu: "8"}}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  labels: {zone: b}
  annotations: {reckon.dev/sim-copies: "2"}
status: {allocatable: {cpu: "8", nvidia.com/gpu: "8"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: shared
  annotations: {reckon.dev/sim-bind-after: 30s}
provisioner: files.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: scratch}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: disk
  annotations: {reckon.dev/sim-copies: "2"}
spec:
  storageClassName: scratch
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  csi: {driver: disks.example.com, volumeHandle: disk}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [b]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: dataset}
spec:
  storageClassName: shared
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Ti}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  minAvailable: 2
  volumes: [{mountPath: /data, volumeClaimName: dataset}]
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: trainer
              resources: {limits: {nvidia.com/gpu: "8"}}
              volumeMounts: [{name: scratch, mountPath: /scratch}]
          volumes:
            - name: scratch
              ephemeral:
                volumeClaimTemplate:
                  spec:
                    storageClassName: scratch
                    accessModes: [ReadWriteOnce]
                    resources: {requests: {storage: 500Gi}}
