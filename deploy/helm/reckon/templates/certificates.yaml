{{- if and .Values.webhooks.enabled .Values.webhooks.certManager.enabled }}
{{- $issuer := .Values.webhooks.certManager.issuerRef }}
{{- $authority := print .Release.Name "-authority" }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" $authority }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "reckon.metadata" (list . "webhooks" "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# It keeps its key, so replicas that see a renewal at different times are all still trusted.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "reckon.metadata" (list . "webhooks" "-authority") | nindent 2 }}
spec:
  isCA: true
  commonName: Reckon webhooks authority
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  secretName: {{ $authority }}
  issuerRef: {kind: Issuer, name: {{ .Release.Name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "reckon.metadata" (list . "webhooks" "-authority") | nindent 2 }}
spec:
  ca: {secretName: {{ $authority }}}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "reckon.metadata" (list . "webhooks" "-webhooks") | nindent 2 }}
spec:
  dnsNames: [{{ .Release.Name }}-webhooks.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  secretName: {{ include "reckon.webhookSecret" . }}
  issuerRef: {{- toYaml $issuer | nindent 4 }}
{{- end }}
