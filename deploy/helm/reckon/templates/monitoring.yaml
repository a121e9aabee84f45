{{- with .Values.monitoring }}
{{- $metadata := include "reckon.metadata" (list $ "monitoring" "") | fromYaml }}
{{- $_ := merge $metadata.labels .labels }}
{{- if .serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "reckon.selector" (list $ "web") | nindent 6 }}
  endpoints:
    - port: web
      path: /metrics
      interval: {{ .interval }}
      honorLabels: true # A LocalQueue's `namespace` is not the pod's.
      scheme: {{ ternary "http" "https" (empty $.Values.web.tlsSecret) }}
      {{- with .tlsConfig }}
      tlsConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- if .prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- $.Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reckon.metadata" (list $ "monitoring" "-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data: {{- dict "reckon.json" ($.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
{{- end }}
