# What `reckon run` may do. Bind it to the account that the scheduler runs as.
# `reckon install` is an administrator's step: it gets and creates customresourcedefinitions.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reckon
rules:
  # Placing pods
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete] # Only the pods of a gang that stays partial are deleted.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding, events]
    verbs: [create]

  # Gangs
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups/status] # For a CRD that makes status a subresource.
    verbs: [patch]
  # A pod's controller may state the minimum of its automatic group.
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]

  # Devices
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list, watch, patch, update, create, delete] # The last two, for extended resources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding] # The second, from Kubernetes 1.36.
    verbs: [patch, update]
