# For `reckon simulate` only. Two members: west is cheaper and has 24 GPUs, four to a node;
# east has 16, eight to a node. A MemberCluster is needed only to give labels, a cost or caps.
apiVersion: reckon.dev/v1alpha1
kind: MemberCluster
metadata: {name: east}
spec: {cost: 2}
---
apiVersion: reckon.dev/v1alpha1
kind: MemberCluster
metadata: {name: west}
spec: {cost: 1}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
  annotations: {reckon.dev/sim-cluster: east}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: v1
kind: Node
metadata:
  name: east
  annotations: {reckon.dev/sim-cluster: east, reckon.dev/sim-copies: "2"}
status:
  allocatable: {cpu: 32, memory: 256Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpus
  annotations: {reckon.dev/sim-cluster: east, reckon.dev/sim-copies: "2"}
spec:
  driver: gpu.example.com
  nodeName: east
  pool: {name: east, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0}
    - {name: gpu-1}
    - {name: gpu-2}
    - {name: gpu-3}
    - {name: gpu-4}
    - {name: gpu-5}
    - {name: gpu-6}
    - {name: gpu-7}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
  annotations: {reckon.dev/sim-cluster: west}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: v1
kind: Node
metadata:
  name: west
  annotations: {reckon.dev/sim-cluster: west, reckon.dev/sim-copies: "6"}
status:
  allocatable: {cpu: 32, memory: 256Gi}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpus
  annotations: {reckon.dev/sim-cluster: west, reckon.dev/sim-copies: "6"}
spec:
  driver: gpu.example.com
  nodeName: west
  pool: {name: west, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0}
    - {name: gpu-1}
    - {name: gpu-2}
    - {name: gpu-3}
