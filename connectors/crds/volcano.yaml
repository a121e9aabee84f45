# Volcano's other kinds, for where Volcano is not installed. Fields that are not named here are
# kept unchecked.
shapes:
  - &labels {app.kubernetes.io/managed-by: reckon}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &text {type: string}
  - &amounts
    type: object
    additionalProperties:
      x-kubernetes-int-or-string: true
      pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
  - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}

definitions:
  - metadata: {name: queues.scheduling.volcano.sh, labels: *labels}
    spec:
      group: scheduling.volcano.sh
      scope: Cluster
      names: {kind: Queue, plural: queues, shortNames: [q]}
      versions:
        - name: v1beta1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Parent, type: string, jsonPath: .spec.parent}
            - {name: Weight, type: integer, jsonPath: .spec.weight}
            - {name: State, type: string, jsonPath: .status.state}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: A share of the cluster, for the PodGroups that name it.
              properties:
                spec:
                  <<: *open
                  properties:
                    weight: {type: integer, format: int32, minimum: 1, maximum: 65535, default: 1}
                    priority: {type: integer, format: int32, minimum: 0}
                    parent: *text
                    capability: {<<: *amounts, description: The most that it may hold.}
                    deserved: {<<: *amounts, description: What it may take back from others.}
                    guarantee: {<<: *open, properties: {resource: *amounts}}
                    reclaimable: {type: boolean, default: true}
                    dequeueStrategy: {type: string, enum: [fifo, traverse], default: traverse}
                status: *open

  - metadata: {name: commands.bus.volcano.sh, labels: *labels}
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
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: An order, such as CloseQueue. It is deleted once it is carried out.
              properties:
                action: *text
                target: {<<: *open, required: [kind, name], properties: {kind: *text, name: *text}}

  - metadata: {name: hypernodes.topology.volcano.sh, labels: *labels}
    spec:
      group: topology.volcano.sh
      scope: Cluster
      names: {kind: HyperNode, plural: hypernodes, shortNames: [hn]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Tier, type: integer, jsonPath: .spec.tier}
            - {name: TierName, type: string, jsonPath: .spec.tierName}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: A network domain, made of nodes or of domains of a lower tier.
              properties:
                spec:
                  <<: *open
                  required: [tier]
                  properties:
                    tier: {type: integer, minimum: 0}
                    tierName: *text
                    members:
                      type: array
                      items:
                        <<: *open
                        required: [type]
                        properties:
                          type: {type: string, enum: [Node, HyperNode]}
                          selector: *open
                status: *open
