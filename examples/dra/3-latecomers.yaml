# The notebook takes the last healthy GPU, by the class's extended resource.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  annotations: {reckon.dev/sim-at: 1m}
spec:
  schedulerName: reckon
  containers:
    - name: main
      image: example.com/notebook
      resources:
        limits: {example.com/gpu: 1}
---
# The server wants one large GPU, or else two of any size. It waits until the gang has finished.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: serve}
spec:
  devices:
    requests:
      - name: gpu
        firstAvailable:
          - name: large
            deviceClassName: gpu
            selectors:
              - cel:
                  expression: device.capacity['gpu.example.com'].memory == quantity('80Gi')
          - {name: pair, deviceClassName: gpu, count: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve
  annotations: {reckon.dev/sim-at: 2m}
spec:
  schedulerName: reckon
  resourceClaims:
    - {name: gpu, resourceClaimName: serve}
  containers:
    - name: main
      image: example.com/serve
      resources:
        claims: [{name: gpu}]
