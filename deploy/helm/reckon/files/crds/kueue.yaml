# Written by `make chart`. Do not edit.
definitions:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: resourceflavors.kueue.x-k8s.io
    labels: &id005 {app.kubernetes.io/managed-by: reckon}
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: ResourceFlavor
      plural: resourceflavors
      shortNames: [flavor, flavors, rf]
    versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns: &id003
      - {name: Topology, type: string, jsonPath: .spec.topologyName}
      - &id019 {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema: &id004
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A kind of node, in which quota is stated.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                nodeLabels:
                  type: object
                  additionalProperties: &id002 {type: string}
                nodeTaints:
                  type: array
                  items: &id001 {type: object, x-kubernetes-preserve-unknown-fields: true}
                tolerations:
                  type: array
                  items: *id001
                topologyName: *id002
    - name: v1beta1
      served: true
      storage: false
      additionalPrinterColumns: *id003
      schema: *id004
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clusterqueues.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: ClusterQueue
      plural: clusterqueues
      shortNames: [cq]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id008
        status: {}
      additionalPrinterColumns: &id009
      - {name: Cohort, type: string, jsonPath: '.spec[''cohortName'',''cohort'']'}
      - &id011 {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
      - &id012 {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
      - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
      schema: &id010
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Quota, and the rules by which Workloads get it.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                cohortName: *id002
                resourceGroups: &id020
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [coveredResources, flavors]
                    properties:
                      coveredResources: &id036
                        type: array
                        items: *id002
                      flavors:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: &id006 [name]
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [name, resources]
                          properties:
                            name: *id002
                            resources:
                              type: array
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys: *id006
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                required: [name, nominalQuota]
                                properties:
                                  name: *id002
                                  nominalQuota: &id007 {x-kubernetes-int-or-string: true,
                                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'}
                                  borrowingLimit: *id007
                                  lendingLimit: *id007
                namespaceSelector: {type: object, x-kubernetes-preserve-unknown-fields: true,
                  description: 'Without one it admits from no namespace, and with
                    {} from all.'}
                queueingStrategy:
                  type: string
                  enum: [StrictFIFO, BestEffortFIFO]
                  default: BestEffortFIFO
                stopPolicy: &id013
                  type: string
                  enum: [None, Hold, HoldAndDrain]
                fairSharing: &id014
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    weight: *id007
                flavorFungibility:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    whenCanBorrow:
                      type: string
                      enum: [MayStopSearch, TryNextFlavor, Borrow]
                    whenCanPreempt:
                      type: string
                      enum: [MayStopSearch, TryNextFlavor, Preempt]
                    preference:
                      type: string
                      enum: [BorrowingOverPreemption, PreemptionOverBorrowing]
                preemption:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    withinClusterQueue:
                      type: string
                      enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                    reclaimWithinCohort:
                      type: string
                      enum: [Never, LowerPriority, Any]
                    borrowWithinCohort:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        policy:
                          type: string
                          enum: [Never, LowerPriority]
                        maxPriorityThreshold: &id024 {type: integer, format: int32}
            status: &id015
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions: &id027
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [type]
                    properties:
                      type: *id002
    - name: v1beta1
      served: true
      storage: false
      subresources: *id008
      additionalPrinterColumns: *id009
      schema: *id010
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: localqueues.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Namespaced
    names:
      kind: LocalQueue
      plural: localqueues
      shortNames: [lq]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id016
        status: {}
      additionalPrinterColumns: &id017
      - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
      - *id011
      - *id012
      schema: &id018
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A namespace's way into a ClusterQueue.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                clusterQueue:
                  type: string
                  x-kubernetes-validations:
                  - {rule: self == oldSelf, message: cannot be changed}
                stopPolicy: *id013
                fairSharing: *id014
            status: *id015
    - name: v1beta1
      served: true
      storage: false
      subresources: *id016
      additionalPrinterColumns: *id017
      schema: *id018
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: cohorts.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: Cohort
      plural: cohorts
      shortNames: [co]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id021
        status: {}
      additionalPrinterColumns: &id022
      - {name: Parent, type: string, jsonPath: .spec.parentName}
      - *id019
      schema: &id023
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Queues and cohorts that lend to each other. Its own quota adds
            to theirs.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                parentName: *id002
                resourceGroups: *id020
                fairSharing: *id014
            status: *id015
    - name: v1beta1
      served: true
      storage: false
      subresources: *id021
      additionalPrinterColumns: *id022
      schema: *id023
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: workloadpriorityclasses.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: WorkloadPriorityClass
      plural: workloadpriorityclasses
      shortNames: [wpc]
    versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns: &id025
      - {name: Value, type: integer, jsonPath: .value}
      schema: &id026
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A priority for admission and preemption, which pods do not
            inherit.
          required: [value]
          properties:
            value: *id024
            description: *id002
    - name: v1beta1
      served: true
      storage: false
      additionalPrinterColumns: *id025
      schema: *id026
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: workloads.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Namespaced
    names:
      kind: Workload
      plural: workloads
      shortNames: [kwl, kueueworkload, kueueworkloads]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id029
        status: {}
      additionalPrinterColumns: &id030
      - {name: Queue, type: string, jsonPath: .spec.queueName}
      - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
      - {name: Admitted, type: string, jsonPath: '.status.conditions[?(@.type==''Admitted'')].status'}
      - {name: Finished, type: string, jsonPath: '.status.conditions[?(@.type==''Finished'')].status'}
      - *id019
      schema: &id031
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A request for quota, for sets of pods that start together.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [podSets]
              properties:
                queueName: *id002
                priority: *id024
                active: {type: boolean, default: true}
                maximumExecutionTimeSeconds: {type: integer, format: int32, minimum: 1}
                podSets:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: *id006
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [template]
                    properties:
                      name: {type: string, default: main}
                      count: {type: integer, format: int32, minimum: 0, default: 1}
                      minCount: &id037 {type: integer, format: int32, minimum: 0}
                      template: *id001
                  minItems: 1
                  maxItems: 18
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions: *id027
                admissionChecks: &id028
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: *id006
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name]
                    properties:
                      name: *id002
                reclaimablePods: *id028
    - name: v1beta1
      served: true
      storage: false
      subresources: *id029
      additionalPrinterColumns: *id030
      schema: *id031
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: topologies.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: Topology
      plural: topologies
      shortNames: [topo]
    versions:
    - name: v1beta2
      served: true
      storage: true
      schema: &id032
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: The node labels that name ever smaller domains, such as block
            and rack.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [levels]
              properties:
                levels:
                  type: array
                  minItems: 1
                  maxItems: 16
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [nodeLabel]
                    properties:
                      nodeLabel: *id002
    - name: v1beta1
      served: true
      storage: false
      schema: *id032
    - name: v1alpha1
      served: true
      storage: false
      schema: *id032
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: admissionchecks.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: AdmissionCheck
      plural: admissionchecks
      shortNames: [ac]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id033
        status: {}
      additionalPrinterColumns: &id034
      - {name: Controller, type: string, jsonPath: .spec.controllerName}
      - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type==''Active'')].status'}
      schema: &id035
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Another controller's say on a Workload that has its quota.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [controllerName]
              properties:
                controllerName: *id002
            status: *id015
    - name: v1beta1
      served: true
      storage: false
      subresources: *id033
      additionalPrinterColumns: *id034
      schema: *id035
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: provisioningrequestconfigs.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: ProvisioningRequestConfig
      plural: provisioningrequestconfigs
      shortNames: [prc]
    versions:
    - name: v1beta2
      served: true
      storage: true
      schema: &id038
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: How an admission check asks an autoscaler for nodes.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [provisioningClassName]
              properties:
                provisioningClassName: {type: string, minLength: 1}
                parameters:
                  type: object
                  additionalProperties: *id002
                managedResources: *id036
                podSetMergePolicy:
                  type: string
                  enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
                retryStrategy:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    backoffLimitCount: *id037
                    backoffBaseSeconds: *id037
                    backoffMaxSeconds: *id037
    - name: v1beta1
      served: true
      storage: false
      schema: *id038
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: multikueueconfigs.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: MultiKueueConfig
      plural: multikueueconfigs
      shortNames: [mkconf]
    versions:
    - name: v1beta2
      served: true
      storage: true
      schema: &id039
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: The members that an admission check sends jobs to, in order
            of preference.
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [clusters]
              properties:
                clusters:
                  type: array
                  items: *id002
                  minItems: 1
    - name: v1beta1
      served: true
      storage: false
      schema: *id039
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: multikueueclusters.kueue.x-k8s.io
    labels: *id005
  spec:
    group: kueue.x-k8s.io
    scope: Cluster
    names:
      kind: MultiKueueCluster
      plural: multikueueclusters
      shortNames: [mkc]
    versions:
    - name: v1beta2
      served: true
      storage: true
      subresources: &id040
        status: {}
      additionalPrinterColumns: &id041
      - {name: Connected, type: string, jsonPath: '.status.conditions[?(@.type==''Active'')].status'}
      - *id019
      schema: &id042
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A member, named as its connector's --cluster. Its kubeconfig
            is not read.
          properties:
            spec: *id001
            status: *id015
    - name: v1beta1
      served: true
      storage: false
      subresources: *id040
      additionalPrinterColumns: *id041
      schema: *id042
