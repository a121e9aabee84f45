# Two nodes with four GPUs each, in two NVLink islands, and a NIC whose bandwidth claims share.
apiVersion: v1
kind: Node
metadata:
  name: node
  annotations: {reckon.dev/sim-copies: "2"}
status:
  allocatable: {cpu: "64", memory: 512Gi}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  extendedResourceName: example.com/gpu
  selectors:
    - cel: {expression: "device.driver == 'gpu.example.com'"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: nic}
spec:
  selectors:
    - cel: {expression: "device.driver == 'nic.example.com'"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpus
  annotations: {reckon.dev/sim-copies: "2"}
spec:
  driver: gpu.example.com
  nodeName: node
  pool: {name: node, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {island: {int: 0}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, attributes: {island: {int: 0}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-2, attributes: {island: {int: 1}}, capacity: {memory: {value: 40Gi}}}
    - {name: gpu-3, attributes: {island: {int: 1}}, capacity: {memory: {value: 40Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: nics
  annotations: {reckon.dev/sim-copies: "2"}
spec:
  driver: nic.example.com
  nodeName: node
  pool: {name: node, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: nic-0, allowMultipleAllocations: true, capacity: {bandwidth: {value: 100G}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: ecc-errors}
spec:
  deviceSelector: {driver: gpu.example.com, pool: node-1, device: gpu-3}
  taint: {key: example.com/ecc-errors, effect: NoSchedule}
