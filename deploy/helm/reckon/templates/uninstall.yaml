{{- /*
What Reckon registered as it ran is not Helm's to delete, and would refuse queued jobs for ever.
This runs after the scheduler has lost its rights, since it would otherwise register them again.
*/ -}}
{{- if .Values.webhooks.enabled }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $rights := .Files.Get "files/rights.yaml" | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "reckon.metadata" (list . "uninstall" "-uninstall") | nindent 2 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- include "reckon.grant" (dict "root" . "component" "uninstall" "suffix" "-uninstall" "annotations" $hook "rules" $rights.uninstall) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "reckon.metadata" (list . "uninstall" "-uninstall") | nindent 2 }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "reckon.labels" (list . "uninstall") | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-uninstall
      {{- include "reckon.pod" . | nindent 6 }}
      {{- include "reckon.nodes" .Values | nindent 6 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: reckon
          {{- include "reckon.container" . | nindent 10 }}
          args: [install, --remove-webhooks]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 384Mi}
{{- end }}
