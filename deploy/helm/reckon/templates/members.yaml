{{- /* In a hub: the accounts with which members read the jobs that they are sent. */ -}}
{{- $members := .Values.federation.members }}
{{- $name := print .Release.Name "-members" }}
{{- range $members }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "reckon.metadata" (list $ "member" (print "-member-" .)) | nindent 2 }}
---
# Kubernetes fills in the token. To revoke it, delete this Secret.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "reckon.metadata" (list $ "member" (print "-member-" .)) | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ print $.Release.Name "-member-" . | quote }}
{{- end }}
{{- range $namespace := ternary list .Values.federation.namespaces (empty $members) }}
{{- range list "Role" "RoleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "reckon.labels" (list $ "member") | nindent 4 }}
{{- if eq . "Role" }}
rules: {{- toYaml ($.Files.Get "files/rights.yaml" | fromYaml).members | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  {{- range $members }}
  - {kind: ServiceAccount, name: {{ print $.Release.Name "-member-" . | quote }}, namespace: {{ quote $.Release.Namespace }}}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
