# Volcano's Job, for where Volcano is not installed. Fields that are not named here are kept
# unchecked; the webhook reads them, and without it a job that is wrong says so in its status.
shapes:
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &text {type: string}
  - &count {type: integer, format: int32, minimum: 0}
  - &policies {type: array, items: *open}

definitions:
  - metadata: {name: jobs.batch.volcano.sh, labels: {app.kubernetes.io/managed-by: reckon}}
    spec:
      group: batch.volcano.sh
      scope: Namespaced
      names: {kind: Job, plural: jobs, shortNames: [vcjob, vj]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Status, type: string, jsonPath: .status.state.phase}
            - {name: minAvailable, type: integer, jsonPath: .status.minAvailable}
            - {name: Runnings, type: integer, jsonPath: .status.running}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Queue, type: string, jsonPath: .spec.queue, priority: 1}
          schema:
            openAPIV3Schema:
              <<: *open
              description: Tasks of pods that start as a gang, with policies for what befalls them.
              properties:
                spec:
                  <<: *open
                  properties:
                    schedulerName: *text
                    queue: {type: string, default: default}
                    priorityClassName: *text
                    minAvailable: *count
                    minSuccess: {<<: *count, minimum: 1}
                    maxRetry: {<<: *count, default: 3, description: How many runs it may have.}
                    ttlSecondsAfterFinished: *count
                    policies: *policies
                    plugins: {type: object, additionalProperties: {type: array, items: *text}}
                    tasks:
                      type: array
                      minItems: 1
                      items:
                        <<: *open
                        properties:
                          name: *text
                          replicas: *count
                          minAvailable: *count
                          policies: *policies
                          template: *open
                status: *open
