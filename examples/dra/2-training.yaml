# A gang of three for an hour. Each pod gets two GPUs of one island, and a share of a NIC.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: island}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu, count: 2}
        - name: nic
          exactly:
            deviceClassName: nic
            capacity:
              requests: {bandwidth: 40G}
      constraints:
        - {requests: [gpus], matchAttribute: gpu.example.com/island}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: train}
spec: {minMember: 3}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    scheduling.k8s.io/group-name: train
    reckon.dev/sim-copies: "3"
    reckon.dev/sim-run: 1h
spec:
  schedulerName: reckon
  resourceClaims:
    - {name: devices, resourceClaimTemplateName: island}
  containers:
    - name: main
      image: example.com/train
      resources:
        claims: [{name: devices}]
