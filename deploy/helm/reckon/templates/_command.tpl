{{- define "reckon.log" -}}
{{- with .Values.kafka }}
{{- if .brokers }}kafka://{{ join "," .brokers }}/{{ .prefix }}
{{- else }}/var/lib/reckon/{{ ternary "shadow" "reckon" $.Values.shadow }}.db
{{- end }}
{{- end }}
{{- end }}

{{/* It takes (list $ SECRETS), where SECRETS names what is mounted under /etc/reckon. */}}
{{- define "reckon.args" -}}
{{- $secrets := last . }}
{{- with first . }}
{{- $service := printf "%s.%s" .Release.Name .Release.Namespace }}
- {{ ternary "run" "connect" (empty $secrets.hub) }}
- {{ print "--log=" (include "reckon.log" .) | quote }}
- --cluster={{ .Values.cluster }}
- --log-format={{ .Values.logFormat }}
{{- if $secrets.hub }}
- --hub-kubeconfig=/etc/reckon/hub/kubeconfig
{{- else }}
{{- range $file, $_ := .Values.configFiles }}
- --config=/etc/reckon/config/{{ $file }}
{{- end }}
- --config=/etc/reckon/config/reckon.yaml
{{- end }}
{{- if .Values.shadow }}
- --shadow
{{- else if .Values.kafka.brokers }}
- --lease-namespace={{ .Release.Namespace }}
- --lease-seconds={{ .Values.kafka.leaseSeconds }}
{{- end }}
{{- if .Values.allowRivals }}
- --allow-rivals
{{- end }}
- --listen=0.0.0.0:{{ .Values.web.port }}
{{- range concat (list .Release.Name $service (print $service ".svc") (print $service ".svc.cluster.local")) .Values.web.hosts }}
- {{ print "--allow-host=" . | quote }}
{{- end }}
{{- if $secrets.web }}
- --tls-cert=/etc/reckon/web/tls.crt
- --tls-key=/etc/reckon/web/tls.key
{{- end }}
{{- if .Values.webhooks.enabled }}
- --webhooks=0.0.0.0:{{ .Values.webhooks.port }}
- --webhook-service={{ .Release.Namespace }}/{{ .Release.Name }}-webhooks:443
{{- end }}
{{- if $secrets.webhooks }}
- --webhook-certs=/etc/reckon/webhooks
{{- end }}
{{- if .Values.webhooks.visibility }}
- --visibility
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{/* In the environment, so that `kubectl exec ... reckon get` has them too. */}}
{{- define "reckon.env" -}}
{{- with .Values.kafka }}
{{- if .brokers }}
{{- with .securityProtocol }}
- {name: RECKON_KAFKA_SECURITY_PROTOCOL, value: {{ . }}}
{{- end }}
{{- with .saslMechanism }}
- {name: RECKON_KAFKA_SASL_MECHANISM, value: {{ . }}}
{{- end }}
{{- with .accountSecret }}
- {name: RECKON_KAFKA_USERNAME, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}}
- {name: RECKON_KAFKA_PASSWORD_FILE, value: /etc/reckon/kafka-account/password}
{{- end }}
{{- if .caSecret }}
- {name: RECKON_KAFKA_CA_FILE, value: /etc/reckon/kafka-ca/ca.crt}
{{- end }}
{{- if .clientCertSecret }}
- {name: RECKON_KAFKA_CERT_FILE, value: /etc/reckon/kafka-client/tls.crt}
- {name: RECKON_KAFKA_KEY_FILE, value: /etc/reckon/kafka-client/tls.key}
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.redis.url }}
- {name: RECKON_REDIS_URL, value: {{ quote . }}}
{{- with $.Values.redis.passwordSecret }}
- {name: RECKON_REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}}
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
