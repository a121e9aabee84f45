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
          description: Holds Reckon back until it is deleted. Of several, the strongest counts.
          required: [spec]
          properties:
            spec:
              type: object
              required: [pause]
              properties:
                pause:
                  type: string
                  enum: [Evictions, All]
                  description: With Evictions, no running pod is ended. With All, nothing is decided.
                reason:
                  type: string
                  maxLength: 1024
                  description: It goes into the log, and is shown to the owners of waiting work.
