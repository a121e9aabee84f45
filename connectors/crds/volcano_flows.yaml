# What makes Volcano Jobs, for where Volcano is not installed. Other fields are kept unchecked.
shapes:
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &text {type: string}
  - &count {type: integer, format: int32, minimum: 0}
  - &ours {app.kubernetes.io/managed-by: reckon}
  - &version {name: v1alpha1, served: true, storage: true, subresources: {status: {}}}
  - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}

definitions:
  - metadata: {name: cronjobs.batch.volcano.sh, labels: *ours}
    spec:
      group: batch.volcano.sh
      scope: Namespaced
      names: {kind: CronJob, plural: cronjobs, shortNames: [cronvcjob, cronvj]}
      versions:
        - <<: *version
          additionalPrinterColumns:
            - {name: Schedule, type: string, jsonPath: .spec.schedule}
            - {name: Suspend, type: boolean, jsonPath: .spec.suspend}
            - {name: Last Schedule, type: date, jsonPath: .status.lastScheduleTime}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: Makes a Job at each time of a schedule.
              properties:
                spec:
                  <<: *open
                  required: [schedule, jobTemplate]
                  properties:
                    schedule: *text
                    timeZone: *text
                    startingDeadlineSeconds: *count
                    concurrencyPolicy: {type: string, enum: [Allow, Forbid, Replace], default: Allow}
                    suspend: {type: boolean, default: false}
                    successfulJobsHistoryLimit: {<<: *count, default: 3}
                    failedJobsHistoryLimit: {<<: *count, default: 1}
                    jobTemplate: *open
                status: *open

  - metadata: {name: jobflows.flow.volcano.sh, labels: *ours}
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobFlow, plural: jobflows, shortNames: [jf]}
      versions:
        - <<: *version
          additionalPrinterColumns:
            - {name: Status, type: string, jsonPath: .status.state.phase}
            - *age
          schema:
            openAPIV3Schema:
              <<: *open
              description: Makes Jobs from JobTemplates, each when those it depends on have completed.
              properties:
                spec:
                  <<: *open
                  properties:
                    jobRetainPolicy: {type: string, enum: [retain, delete]}
                    flows: {type: array, items: {<<: *open, required: [name], properties: {name: *text}}}
                status: *open

  - metadata: {name: jobtemplates.flow.volcano.sh, labels: *ours}
    spec:
      group: flow.volcano.sh
      scope: Namespaced
      names: {kind: JobTemplate, plural: jobtemplates, shortNames: [jt]}
      versions:
        - <<: *version
          schema:
            openAPIV3Schema:
              <<: *open
              description: The spec of a Job, for a JobFlow to name.
              properties: {spec: *open, status: *open}
