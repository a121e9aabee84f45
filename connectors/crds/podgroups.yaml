# Volcano's PodGroup, so that operators which create one work where Volcano is not installed.
# As there, `status` is no subresource: operators set it when they create the object.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
  labels:
    app.kubernetes.io/managed-by: reckon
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
        - {name: Message, type: string, jsonPath: ".status.conditions[0].message", priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: A gang. Pods join it with the annotation scheduling.k8s.io/group-name.
          properties:
            spec:
              type: object
              properties:
                minMember:
                  description: No pod is bound until this many can be.
                  <<: &count {type: integer, format: int32, minimum: 0}
                minTaskMember:
                  description: The same for each task, as a pod's volcano.sh/task-spec names it.
                  type: object
                  additionalProperties: {type: integer, format: int32}
                minResources:
                  description: What must be free in the cluster before the group is admitted.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                queue:
                  type: string
                  default: default
                priorityClassName:
                  description: Orders this gang among others.
                  type: string
                networkTopology: &topology
                  type: object
                  properties:
                    mode: {type: string, enum: [hard, soft], default: hard}
                    highestTierAllowed: {type: integer, minimum: 0}
                    highestTierName: {type: string}
                subGroupPolicy:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      subGroupSize: {type: integer, format: int32, minimum: 1, default: 1}
                      minSubGroups: {<<: *count, default: 0}
                      labelSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      matchLabelKeys: {type: array, items: {type: string}}
                      networkTopology: *topology
            status:
              type: object
              properties:
                phase:
                  description: Pending, Inqueue (admitted), Running, Unknown (partial) or Completed.
                  type: string
                running: *count
                succeeded: *count
                failed: *count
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
