# A pod with two of the GPUs in inventory.yaml. Its log shows what the driver gave it.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.devices.example.com
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == "devices.example.com"
          && device.attributes["devices.example.com"].type == "gpu"
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.devices.example.com
            count: 2
      config:
        - opaque:
            driver: devices.example.com
            parameters:
              mode: exclusive
---
apiVersion: v1
kind: Pod
metadata:
  name: two-gpus
spec:
  schedulerName: reckon
  restartPolicy: Never
  resourceClaims:
    - name: gpus
      resourceClaimTemplateName: two-gpus
  containers:
    - name: main
      image: busybox
      command: [sh, -c, "env | grep GPU; ls -l /dev/example-gpu*"]
      resources:
        claims:
          - name: gpus
