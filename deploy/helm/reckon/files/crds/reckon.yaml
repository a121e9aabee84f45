# Written by `make chart`. Do not edit.
definitions:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: brakes.reckon.dev
    labels: {app.kubernetes.io/managed-by: reckon}
  spec:
    group: reckon.dev
    scope: Cluster
    names: {kind: Brake, plural: brakes}
    versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
      - {name: Pause, type: string, jsonPath: .spec.pause}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Reason, type: string, jsonPath: .spec.reason}
      schema:
        openAPIV3Schema:
          type: object
          description: Holds Reckon back until it is deleted. Of several, the strongest
            counts.
          required: [spec]
          properties:
            spec:
              type: object
              required: [pause]
              properties:
                pause:
                  type: string
                  enum: [Evictions, All]
                  description: With Evictions, no running pod is ended. With All,
                    nothing is decided.
                reason: {type: string, maxLength: 1024, description: 'It goes into
                    the log, and is shown to the owners of waiting work.'}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: memberclusters.reckon.dev
    labels: {app.kubernetes.io/managed-by: reckon}
  spec:
    group: reckon.dev
    scope: Cluster
    names:
      kind: MemberCluster
      plural: memberclusters
      shortNames: [member, members]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: State, type: string, jsonPath: '.status.conditions[?(@.type==''Active'')].reason'}
      - {name: Cost, type: integer, jsonPath: .spec.cost}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A cluster that runs this hub's jobs. Its name is the --cluster
            of its connector, and jobs select it by its labels.
          properties:
            spec:
              type: object
              properties:
                cost: {type: integer, format: int32, minimum: 0, description: 'Of
                    the members that have room for a job, the cheapest gets it.'}
                drain: {type: boolean, description: It takes no new work.}
                evict: {type: boolean, description: What it runs for the hub is stopped
                    and moved.}
                fenced: {type: boolean, description: 'Your word that nothing runs
                    there. Its work moves at once, and runs twice if you are wrong.'}
                caps:
                  type: array
                  maxItems: 1000
                  description: The most that queues may have here.
                  items:
                    type: object
                    required: [resources]
                    properties:
                      queue: {type: string, description: 'With the queues below it.
                          Left out, it means all together.'}
                      resources:
                        type: object
                        additionalProperties: {x-kubernetes-int-or-string: true, pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [type]
                    properties:
                      type: {type: string}
