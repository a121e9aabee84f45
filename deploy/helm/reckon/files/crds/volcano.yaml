# Written by `make chart`. Do not edit.
definitions:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: podgroups.scheduling.volcano.sh
    labels: {app.kubernetes.io/managed-by: reckon}
  spec:
    group: scheduling.volcano.sh
    scope: Namespaced
    names:
      kind: PodGroup
      listKind: PodGroupList
      plural: podgroups
      singular: podgroup
      shortNames: [pg]
    versions:
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: Status, type: string, jsonPath: .status.phase}
      - {name: Minimum, type: integer, jsonPath: .spec.minMember}
      - {name: Running, type: integer, jsonPath: .status.running}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}
      - {name: Message, type: string, jsonPath: '.status.conditions[0].message', priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A gang. Pods join it with the annotation scheduling.k8s.io/group-name.
          properties:
            spec:
              type: object
              properties:
                minMember: {type: integer, format: int32, minimum: 0, description: No
                    pod is bound until this many can be.}
                minTaskMember:
                  description: The same for each task, as a pod's volcano.sh/task-spec
                    names it.
                  type: object
                  additionalProperties: {type: integer, format: int32}
                minResources:
                  description: What must be free in the cluster before the group is
                    admitted.
                  type: object
                  additionalProperties: {x-kubernetes-int-or-string: true, pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'}
                queue: {type: string, default: default}
                priorityClassName: {description: Orders this gang among others., type: string}
                networkTopology: &id001
                  type: object
                  properties:
                    mode:
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed: {type: integer, minimum: 0}
                    highestTierName: {type: string}
                subGroupPolicy:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      subGroupSize: {type: integer, format: int32, minimum: 1, default: 1}
                      minSubGroups: {type: integer, format: int32, minimum: 0, default: 0}
                      labelSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      matchLabelKeys:
                        type: array
                        items: {type: string}
                      networkTopology: *id001
            status:
              type: object
              properties:
                phase: {description: 'Pending, Inqueue (admitted), Running, Unknown
                    (partial) or Completed.', type: string}
                running: &id002 {type: integer, format: int32, minimum: 0}
                succeeded: *id002
                failed: *id002
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: queues.scheduling.volcano.sh
    labels: &id004 {app.kubernetes.io/managed-by: reckon}
  spec:
    group: scheduling.volcano.sh
    scope: Cluster
    names:
      kind: Queue
      plural: queues
      shortNames: [q]
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Parent, type: string, jsonPath: .spec.parent}
      - {name: Weight, type: integer, jsonPath: .spec.weight}
      - {name: State, type: string, jsonPath: .status.state}
      - &id005 {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A share of the cluster, for the PodGroups that name it.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                weight: {type: integer, format: int32, minimum: 1, maximum: 65535,
                  default: 1}
                priority: {type: integer, format: int32, minimum: 0}
                parent: &id006 {type: string}
                capability:
                  type: object
                  additionalProperties: &id003 {x-kubernetes-int-or-string: true,
                    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'}
                  description: The most that it may hold.
                deserved:
                  type: object
                  additionalProperties: *id003
                  description: What it may take back from others.
                guarantee:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    resource:
                      type: object
                      additionalProperties: *id003
                reclaimable: {type: boolean, default: true}
                dequeueStrategy:
                  type: string
                  enum: [fifo, traverse]
                  default: traverse
            status: &id007 {type: object, x-kubernetes-preserve-unknown-fields: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: commands.bus.volcano.sh
    labels: *id004
  spec:
    group: bus.volcano.sh
    scope: Namespaced
    names: {kind: Command, plural: commands}
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: Action, type: string, jsonPath: .action}
      - {name: Target, type: string, jsonPath: .target.name}
      - *id005
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: An order, such as CloseQueue. It is deleted once it is carried
            out.
          properties:
            action: *id006
            target:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [kind, name]
              properties:
                kind: *id006
                name: *id006
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hypernodes.topology.volcano.sh
    labels: *id004
  spec:
    group: topology.volcano.sh
    scope: Cluster
    names:
      kind: HyperNode
      plural: hypernodes
      shortNames: [hn]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Tier, type: integer, jsonPath: .spec.tier}
      - {name: TierName, type: string, jsonPath: .spec.tierName}
      - *id005
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: A network domain, made of nodes or of domains of a lower tier.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [tier]
              properties:
                tier: {type: integer, minimum: 0}
                tierName: *id006
                members:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [type]
                    properties:
                      type:
                        type: string
                        enum: [Node, HyperNode]
                      selector: *id007
            status: *id007
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: cronjobs.batch.volcano.sh
    labels: &id010 {app.kubernetes.io/managed-by: reckon}
  spec:
    group: batch.volcano.sh
    scope: Namespaced
    names:
      kind: CronJob
      plural: cronjobs
      shortNames: [cronvcjob, cronvj]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: &id011
        status: {}
      additionalPrinterColumns:
      - {name: Schedule, type: string, jsonPath: .spec.schedule}
      - {name: Suspend, type: boolean, jsonPath: .spec.suspend}
      - {name: Last Schedule, type: date, jsonPath: .status.lastScheduleTime}
      - &id012 {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Makes a Job at each time of a schedule.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [schedule, jobTemplate]
              properties:
                schedule: &id008 {type: string}
                timeZone: *id008
                startingDeadlineSeconds: {type: integer, format: int32, minimum: 0}
                concurrencyPolicy:
                  type: string
                  enum: [Allow, Forbid, Replace]
                  default: Allow
                suspend: {type: boolean, default: false}
                successfulJobsHistoryLimit: {type: integer, format: int32, minimum: 0,
                  default: 3}
                failedJobsHistoryLimit: {type: integer, format: int32, minimum: 0,
                  default: 1}
                jobTemplate: &id009 {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: *id009
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobflows.flow.volcano.sh
    labels: *id010
  spec:
    group: flow.volcano.sh
    scope: Namespaced
    names:
      kind: JobFlow
      plural: jobflows
      shortNames: [jf]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: *id011
      additionalPrinterColumns:
      - {name: Status, type: string, jsonPath: .status.state.phase}
      - *id012
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Makes Jobs from JobTemplates, each when those it depends on
            have completed.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                jobRetainPolicy:
                  type: string
                  enum: [retain, delete]
                flows:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [name]
                    properties:
                      name: *id008
            status: *id009
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobtemplates.flow.volcano.sh
    labels: *id010
  spec:
    group: flow.volcano.sh
    scope: Namespaced
    names:
      kind: JobTemplate
      plural: jobtemplates
      shortNames: [jt]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: *id011
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: The spec of a Job, for a JobFlow to name.
          properties:
            spec: *id009
            status: *id009
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobs.batch.volcano.sh
    labels: {app.kubernetes.io/managed-by: reckon}
  spec:
    group: batch.volcano.sh
    scope: Namespaced
    names:
      kind: Job
      plural: jobs
      shortNames: [vcjob, vj]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Status, type: string, jsonPath: .status.state.phase}
      - {name: minAvailable, type: integer, jsonPath: .status.minAvailable}
      - {name: Runnings, type: integer, jsonPath: .status.running}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          description: Tasks of pods that start as a gang, with policies for what
            befalls them.
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                schedulerName: &id013 {type: string}
                queue: {type: string, default: default}
                priorityClassName: *id013
                minAvailable: &id014 {type: integer, format: int32, minimum: 0}
                minSuccess: {type: integer, format: int32, minimum: 1}
                maxRetry: {type: integer, format: int32, minimum: 0, default: 3, description: How
                    many runs it may have.}
                ttlSecondsAfterFinished: *id014
                policies: &id015
                  type: array
                  items: &id016 {type: object, x-kubernetes-preserve-unknown-fields: true}
                plugins:
                  type: object
                  additionalProperties:
                    type: array
                    items: *id013
                tasks:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name: *id013
                      replicas: *id014
                      minAvailable: *id014
                      policies: *id015
                      template: *id016
            status: *id016
