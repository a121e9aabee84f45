apiVersion: v1
kind: Service
metadata: {{- include "reckon.metadata" (list . "web" "") | nindent 2 }}
spec:
  selector: {{- include "reckon.selector" (list . "scheduler") | nindent 4 }}
  ports:
    - {name: web, port: {{ .Values.web.port }}, targetPort: web, protocol: TCP}
{{- if .Values.webhooks.enabled }}
---
# Reckon registers this itself: which writes it must see depends on the cluster's LocalQueues.
apiVersion: v1
kind: Service
metadata: {{- include "reckon.metadata" (list . "webhooks" "-webhooks") | nindent 2 }}
spec:
  selector: {{- include "reckon.selector" (list . "scheduler") | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks, protocol: TCP}
{{- end }}
