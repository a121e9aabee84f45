# What `reckon run` and `reckon connect` may do. Bind it to the account that the scheduler runs as.
# `reckon install` is an administrator's step: it gets and creates CRDs and two Queues.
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
    verbs: [get, list, watch, delete] # It deletes victims, and gangs that stay partial.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding, events]
    verbs: [create]

  # Brakes. It can apply one, and only a person can release one.
  - apiGroups: [reckon.dev]
    resources: [brakes]
    verbs: [get, list, watch, create]

  # Volumes. Without these two rules, only pods that have volumes wait.
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch, patch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]

  # Keeping autoscalers from removing a node on which room is held
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]

  # Gangs
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups/status] # For a CRD that makes status a subresource.
    verbs: [patch]
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  - apiGroups: [lifecycle.k8s.io]
    resources: [evictionrequests] # Only with evictionNotice.
    verbs: [get, create, delete]
  # A pod's controller may state the minimum of its automatic group.
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]

  # Jobs that wait for quota. A kind that it may not watch is passed over, with a warning.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs/finalizers] # To be named as a Workload's owner.
    verbs: [update]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/finalizers]
    verbs: [update]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubeflow.org]
    resources:
      - jaxjobs/finalizers
      - mpijobs/finalizers
      - paddlejobs/finalizers
      - pytorchjobs/finalizers
      - tfjobs/finalizers
      - xgboostjobs/finalizers
    verbs: [update]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs/finalizers]
    verbs: [update]
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [get, list, watch, patch]
  - apiGroups: [ray.io]
    resources: [rayclusters/finalizers, rayjobs/finalizers, rayservices/finalizers]
    verbs: [update]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [get, list, watch, patch]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications/finalizers]
    verbs: [update]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [pods] # To lift gates, and to move an elastic job's pods to its next Workload.
    verbs: [patch]

  # Pods that wait for quota behind a gate
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/finalizers] # To be named as a Workload's owner.
    verbs: [update]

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
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list, watch]

  # Volcano's queues and topology
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, list, watch, patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [get, list, watch, delete]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]

  # Volcano's Job
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch, patch, delete] # It names a job's claims, and deletes it after its TTL.
  - apiGroups: [batch.volcano.sh]
    resources: [jobs] # For CronJobs and JobFlows.
    verbs: [create]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [get, list, watch, patch] # It notes a run that was missed.
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows, jobtemplates]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/status, cronjobs/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/status, jobtemplates/status]
    verbs: [patch]
  - apiGroups: [batch.volcano.sh] # These two, for where owner references are checked.
    resources: [jobs/finalizers, cronjobs/finalizers]
    verbs: [update]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/finalizers]
    verbs: [update]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [get, create]
  # For the plugins svc, ssh and ray. Without these two rules, only jobs that use them are held up.
  - apiGroups: [""]
    resources: [configmaps, secrets, services]
    verbs: [get, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, delete]

  # Kueue's
  - apiGroups: [kueue.x-k8s.io]
    resources: [provisioningrequestconfigs, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io] # Patched only to take Kueue's finalizer off.
    resources: [admissionchecks, clusterqueues, resourceflavors, topologies]
    verbs: [get, list, watch, patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks/status]
    verbs: [patch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, create, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
    verbs: [patch]

  # What bounds admission and eviction, or shapes pods that do not exist yet
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]

  # Signs of an autoscaler. Without these two rules, Reckon warns and goes on.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]

  # Only in a federation's hub
  - apiGroups: [reckon.dev]
    resources: [memberclusters]
    verbs: [get, list, watch]
  - apiGroups: [reckon.dev]
    resources: [memberclusters/status]
    verbs: [patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters, multikueueconfigs]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/status]
    verbs: [patch]
  - apiGroups: [kubeflow.org]
    resources:
      - jaxjobs/status
      - mpijobs/status
      - paddlejobs/status
      - pytorchjobs/status
      - tfjobs/status
      - xgboostjobs/status
    verbs: [patch]

  # Only in a member. What it may do in the hub is in rbac-for-members.yaml.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [create, delete]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get, create, patch, delete]
  - apiGroups: [""] # These four, to see that it has what a job names.
    resources: [serviceaccounts]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]

  # Only for --webhooks. Rights to create cannot be limited to names.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [reckon]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [reckon-webhooks]
    verbs: [get, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - clusterqueues.kueue.x-k8s.io
      - localqueues.kueue.x-k8s.io
      - multikueueclusters.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
    verbs: [get, patch]

  # Only for --listen, where it demands tokens. The second is for --visibility too.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]

  # Without these two, `run` cannot tell that Volcano or Kueue is running, and starts regardless.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]

  # Only for a log on Kafka. A Role in --lease-namespace is enough.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]

  # Only for --visibility
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [create]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
  - apiGroups: [""] # These two, only without --webhook-service.
    resources: [services]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [reckon-visibility]
    verbs: [get, patch]
