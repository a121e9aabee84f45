# What `reckon driver` may do. Bind it to the account that the driver runs as.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reckon-driver
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list, watch, create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  # The rest is for binding conditions only; the last rule, from Kubernetes 1.36.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status]
    verbs: [patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/driver]
    verbs: ["associated-node:patch", "arbitrary-node:patch"]
