# All that `reckon run --shadow` needs: to list and to watch. It can read no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reckon-shadow
rules:
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, pods, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [list, watch]
  - apiGroups: [reckon.dev]
    resources: [brakes, memberclusters]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources:
      - deviceclasses
      - devicetaintrules
      - resourceclaims
      - resourceclaimtemplates
      - resourceslices
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
