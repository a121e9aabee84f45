# Kueue's kinds, for where Kueue is not installed. Both versions share one schema and there is no
# conversion, so an object keeps the spelling that it was written in. Reckon reads both, and applies
# the defaults itself. Fields that are not named here are kept unchecked.
shapes:
  - &labels {app.kubernetes.io/managed-by: reckon}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &text {type: string}
  - &texts {type: array, items: *text}
  - &integer {type: integer, format: int32}
  - &count {<<: *integer, minimum: 0}
  - &amount
    x-kubernetes-int-or-string: true
    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
  - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
  - &pending {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
  - &admitted {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
  - &stop {type: string, enum: [None, Hold, HoldAndDrain]}
  - &sharing {<<: *open, properties: {weight: *amount}}
  # Keyed lists, so that other controllers can apply their own entries.
  - &conditions
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [type]
    items: {<<: *open, required: [type], properties: {type: *text}}
  - &named
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items: {<<: *open, required: [name], properties: {name: *text}}
  - &status {<<: *open, properties: {conditions: *conditions}}
  - &groups
    type: array
    items:
      <<: *open
      required: [coveredResources, flavors]
      properties:
        coveredResources: *texts
        flavors:
          <<: *named
          items:
            <<: *open
            required: [name, resources]
            properties:
              name: *text
              resources:
                <<: *named
                items:
                  <<: *open
                  required: [name, nominalQuota]
                  properties:
                    name: *text
                    nominalQuota: *amount
                    borrowingLimit: *amount
                    lendingLimit: *amount
  - &newer {name: v1beta2, served: true, storage: true}
  - &older {name: v1beta1, served: true, storage: false}

definitions:
  - metadata: {name: resourceflavors.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ResourceFlavor, plural: resourceflavors, shortNames: [flavor, flavors, rf]}
      versions:
        - &flavor
          <<: *newer
          additionalPrinterColumns:
            - {name: Topology, type: string, jsonPath: .spec.topologyName}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: A kind of node, in which quota is stated.
              properties:
                spec:
                  <<: *open
                  properties:
                    nodeLabels: {type: object, additionalProperties: *text}
                    nodeTaints: {type: array, items: *open}
                    tolerations: {type: array, items: *open}
                    topologyName: *text
        - {<<: [*older, *flavor]}

  - metadata: {name: clusterqueues.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ClusterQueue, plural: clusterqueues, shortNames: [cq]}
      versions:
        - &queue
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Cohort, type: string, jsonPath: ".spec['cohortName','cohort']"}
            - *pending
            - *admitted
            - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
          schema:
            openAPIV3Schema:
              <<: *open
              description: Quota, and the rules by which Workloads get it.
              properties:
                spec:
                  <<: *open
                  properties:
                    cohortName: *text
                    resourceGroups: *groups
                    namespaceSelector:
                      <<: *open
                      description: Without one it admits from no namespace, and with {} from all.
                    queueingStrategy:
                      type: string
                      enum: [StrictFIFO, BestEffortFIFO]
                      default: BestEffortFIFO
                    stopPolicy: *stop
                    fairSharing: *sharing
                    flavorFungibility:
                      <<: *open
                      properties:
                        whenCanBorrow: {type: string, enum: [MayStopSearch, TryNextFlavor, Borrow]}
                        whenCanPreempt: {type: string, enum: [MayStopSearch, TryNextFlavor, Preempt]}
                        preference:
                          type: string
                          enum: [BorrowingOverPreemption, PreemptionOverBorrowing]
                    preemption:
                      <<: *open
                      properties:
                        withinClusterQueue:
                          type: string
                          enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                        reclaimWithinCohort: {type: string, enum: [Never, LowerPriority, Any]}
                        borrowWithinCohort:
                          <<: *open
                          properties:
                            policy: {type: string, enum: [Never, LowerPriority]}
                            maxPriorityThreshold: *integer
                status: *status
        - {<<: [*older, *queue]}

  - metadata: {name: localqueues.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Namespaced
      names: {kind: LocalQueue, plural: localqueues, shortNames: [lq]} # "queue" is Volcano's.
      versions:
        - &local
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
            - *pending
            - *admitted
          schema:
            openAPIV3Schema:
              <<: *open
              description: A namespace's way into a ClusterQueue.
              properties:
                spec:
                  <<: *open
                  properties:
                    clusterQueue:
                      type: string
                      x-kubernetes-validations:
                        - {rule: self == oldSelf, message: cannot be changed}
                    stopPolicy: *stop
                    fairSharing: *sharing
                status: *status
        - {<<: [*older, *local]}

  - metadata: {name: cohorts.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: Cohort, plural: cohorts, shortNames: [co]}
      versions:
        - &cohort
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Parent, type: string, jsonPath: .spec.parentName}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: Queues and cohorts that lend to each other. Its own quota adds to theirs.
              properties:
                spec:
                  <<: *open
                  properties: {parentName: *text, resourceGroups: *groups, fairSharing: *sharing}
                status: *status
        - {<<: [*older, *cohort]}

  - metadata: {name: workloadpriorityclasses.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: WorkloadPriorityClass, plural: workloadpriorityclasses, shortNames: [wpc]}
      versions:
        - &priority
          <<: *newer
          additionalPrinterColumns:
            - {name: Value, type: integer, jsonPath: .value}
          schema:
            openAPIV3Schema:
              <<: *open
              description: A priority for admission and preemption, which pods do not inherit.
              required: [value]
              properties: {value: *integer, description: *text}
        - {<<: [*older, *priority]}

  - metadata: {name: workloads.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Namespaced
      names: {kind: Workload, plural: workloads, shortNames: [kwl, kueueworkload, kueueworkloads]}
      versions:
        - &workload
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Queue, type: string, jsonPath: .spec.queueName}
            - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
            - name: Admitted
              type: string
              jsonPath: .status.conditions[?(@.type=='Admitted')].status
            - name: Finished
              type: string
              jsonPath: .status.conditions[?(@.type=='Finished')].status
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: A request for quota, for sets of pods that start together.
              properties:
                spec:
                  <<: *open
                  required: [podSets]
                  properties:
                    queueName: *text
                    priority: *integer
                    active: {type: boolean, default: true}
                    maximumExecutionTimeSeconds: {<<: *integer, minimum: 1}
                    podSets:
                      <<: *named
                      minItems: 1
                      maxItems: 18
                      items:
                        <<: *open
                        required: [template]
                        properties:
                          name: {type: string, default: main}
                          count: {<<: *count, default: 1}
                          minCount: *count
                          template: *open
                status:
                  <<: *open
                  properties:
                    conditions: *conditions
                    admissionChecks: *named
                    reclaimablePods: *named
        - {<<: [*older, *workload]}

  - metadata: {name: topologies.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: Topology, plural: topologies, shortNames: [topo]}
      versions:
        - &topology
          <<: *newer
          schema:
            openAPIV3Schema:
              <<: *open
              description: The node labels that name ever smaller domains, such as block and rack.
              properties:
                spec:
                  <<: *open
                  required: [levels]
                  properties:
                    levels:
                      type: array
                      minItems: 1
                      maxItems: 16
                      items: {<<: *open, required: [nodeLabel], properties: {nodeLabel: *text}}
        - {<<: [*older, *topology]}
        - {<<: [*older, *topology], name: v1alpha1} # What went with v1beta1 until Kueue 0.14.

  - metadata: {name: admissionchecks.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: AdmissionCheck, plural: admissionchecks, shortNames: [ac]}
      versions:
        - &check
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Controller, type: string, jsonPath: .spec.controllerName}
            - name: Active
              type: string
              jsonPath: .status.conditions[?(@.type=='Active')].status
          schema:
            openAPIV3Schema:
              <<: *open
              description: Another controller's say on a Workload that has its quota.
              properties:
                spec: {<<: *open, required: [controllerName], properties: {controllerName: *text}}
                status: *status
        - {<<: [*older, *check]}

  - metadata: {name: provisioningrequestconfigs.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: ProvisioningRequestConfig, plural: provisioningrequestconfigs, shortNames: [prc]}
      versions:
        - &provisioning
          <<: *newer
          schema:
            openAPIV3Schema:
              <<: *open
              description: How an admission check asks an autoscaler for nodes.
              properties:
                spec:
                  <<: *open
                  required: [provisioningClassName]
                  properties:
                    provisioningClassName: {<<: *text, minLength: 1}
                    parameters: {type: object, additionalProperties: *text}
                    managedResources: *texts
                    podSetMergePolicy:
                      type: string
                      enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
                    retryStrategy:
                      <<: *open
                      properties:
                        backoffLimitCount: *count
                        backoffBaseSeconds: *count
                        backoffMaxSeconds: *count
        - {<<: [*older, *provisioning]}

  - metadata: {name: multikueueconfigs.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: MultiKueueConfig, plural: multikueueconfigs, shortNames: [mkconf]}
      versions:
        - &members
          <<: *newer
          schema:
            openAPIV3Schema:
              <<: *open
              description: The members that an admission check sends jobs to, in order of preference.
              required: [spec]
              properties:
                spec:
                  <<: *open
                  required: [clusters]
                  properties: {clusters: {<<: *texts, minItems: 1}}
        - {<<: [*older, *members]}

  - metadata: {name: multikueueclusters.kueue.x-k8s.io, labels: *labels}
    spec:
      group: kueue.x-k8s.io
      scope: Cluster
      names: {kind: MultiKueueCluster, plural: multikueueclusters, shortNames: [mkc]}
      versions:
        - &member
          <<: *newer
          subresources: {status: {}}
          additionalPrinterColumns:
            - name: Connected
              type: string
              jsonPath: .status.conditions[?(@.type=='Active')].status
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: A member, named as its connector's --cluster. Its kubeconfig is not read.
              properties: {spec: *open, status: *status}
        - {<<: [*older, *member]}
