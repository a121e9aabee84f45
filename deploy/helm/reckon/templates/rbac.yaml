apiVersion: v1
kind: ServiceAccount
metadata: {{- include "reckon.metadata" (list . "scheduler" "") | nindent 2 }}

{{- /* Each grant in files/rights.yaml names the switch that it follows. */}}
{{- $on := dict "shadow" .Values.shadow "web" .Values.web.enabled }}
{{- if not .Values.shadow }}
{{- $hooks := .Values.webhooks }}
{{- $on = merge $on .Values.rights (dict
  "scheduling" true
  "rivals" (not (or .Values.allowRivals .Values.federation.hubSecret))
  "kafka" (not (empty .Values.kafka.brokers))
  "webhooks" $hooks.enabled
  "ownCertificate" (and $hooks.enabled (empty (include "reckon.webhookSecret" .)))
  "visibility" $hooks.visibility) }}
{{- end }}

{{- $byNamespace := dict }}
{{- range (.Files.Get "files/rights.yaml" | fromYaml).scheduler }}
{{- if get $on .when }}
{{- $namespace := eq .scope "cluster" | ternary "" (eq .scope "home" | ternary $.Release.Namespace .scope) }}
{{- $_ := set $byNamespace $namespace (concat (get $byNamespace $namespace | default list) .rules) }}
{{- end }}
{{- end }}

{{- range $namespace, $rules := $byNamespace }}
{{- include "reckon.grant" (dict "root" $ "component" "scheduler" "suffix" "" "namespace" $namespace "rules" $rules) }}
{{- end }}
