apiVersion: v1
kind: ConfigMap
metadata: {{- include "reckon.metadata" (list . "scheduler" "") | nindent 2 }}
{{- $own := merge (dict "apiVersion" "reckon.dev/v1alpha1" "kind" "Configuration") .Values.config }}
{{- with .Values.scope }}
{{- $_ := set $own "scope" . }}
{{- end }}
data: {{- merge (dict "reckon.yaml" (toYaml $own)) .Values.configFiles | toYaml | nindent 2 }}
