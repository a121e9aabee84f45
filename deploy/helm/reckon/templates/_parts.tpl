{{/* These take (list $ COMPONENT). */}}
{{- define "reckon.selector" -}}
app.kubernetes.io/name: reckon
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "reckon.labels" -}}
{{ include "reckon.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* The metadata of a namespaced object. It takes (list $ COMPONENT SUFFIX). */}}
{{- define "reckon.metadata" -}}
name: {{ print (first .).Release.Name (last .) | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "reckon.labels" (initial .) | nindent 2 }}
{{- end }}

{{/* What every container has. */}}
{{- define "reckon.container" -}}
{{- $image := .Values.image -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What every pod has. Empty fields are left out, since the API server would drop them. */}}
{{- define "reckon.pod" -}}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Where a pod may run. It takes the values that have these two. */}}
{{- define "reckon.nodes" -}}
nodeSelector: {{- merge (dict) .nodeSelector (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- with .tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "reckon.priorityClass" -}}
{{ .Values.priorityClass.name | default (ternary .Release.Name "" .Values.priorityClass.create) }}
{{- end }}

{{/* The Secret with the webhooks' certificate, unless Reckon makes its own. */}}
{{- define "reckon.webhookSecret" -}}
{{- with .Values.webhooks }}
{{- if and .enabled .certManager.enabled }}{{ $.Release.Name }}-webhooks-tls
{{- else if .enabled }}{{ .existingSecret }}
{{- end }}
{{- end }}
{{- end }}

{{/* A role and its binding to the account of the same name. Without `namespace`, cluster-wide. */}}
{{- define "reckon.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $name := print .root.Release.Name .suffix -}}
{{- range list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ quote $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "reckon.labels" (list $.root $.component) | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if eq . $kind }}
rules: {{- toYaml $.rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $name }}, namespace: {{ quote $.root.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
