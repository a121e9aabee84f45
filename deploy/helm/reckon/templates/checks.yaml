{{- /* What values.schema.json could refuse, but not explain. */ -}}
{{- with .Values }}
{{- if and (gt (int .replicas) 1) (not .kafka.brokers) }}
{{- fail "replicas: more than one needs kafka.brokers, since a volume has one writer" }}
{{- end }}
{{- if and .shadow (gt (int .replicas) 1) }}
{{- fail "replicas: a shadow takes no Lease, so it runs alone" }}
{{- end }}
{{- if and .shadow (or .webhooks.enabled .driver.enabled) }}
{{- fail "shadow: turn off webhooks and driver, which write to the cluster; see profiles/shadow.yaml" }}
{{- end }}
{{- if .federation.hubSecret }}
{{- if not (and .kafka.brokers .rights.member (ne .cluster "default")) }}
{{- fail "federation.hubSecret: a member needs kafka.brokers, rights.member and a `cluster` of its own; see profiles/member.yaml" }}
{{- end }}
{{- if or .config .configFiles .scope .shadow .allowRivals .redis.url .webhooks.visibility .federation.members }}
{{- fail "federation.hubSecret: config, configFiles, scope, shadow, allowRivals, redis, visibility and members are set in the hub" }}
{{- end }}
{{- end }}
{{- if and .federation.members (not (and .kafka.brokers .federation.namespaces)) }}
{{- fail "federation.members needs kafka.brokers, where they meet, and federation.namespaces, which they read" }}
{{- end }}
{{- if and .scope .config.scope }}
{{- fail "scope: give it here or in config, not both" }}
{{- end }}
{{- if and .webhooks.visibility (not .webhooks.enabled) }}
{{- fail "webhooks.visibility needs webhooks.enabled" }}
{{- end }}
{{- if and .webhooks.existingSecret .webhooks.certManager.enabled }}
{{- fail "webhooks: give existingSecret or certManager, not both" }}
{{- end }}
{{- if and .webhooks.enabled (eq (int .webhooks.port) (int .web.port)) }}
{{- fail "webhooks.port and web.port must differ" }}
{{- end }}
{{- if and .driver.enabled (not .driver.inventory) }}
{{- fail "driver.enabled needs driver.inventory" }}
{{- end }}
{{- if regexMatch "://[^/]*:[^/]*@|[?&]password=" .redis.url }}
{{- fail "redis.url: put the password in redis.passwordSecret" }}
{{- end }}
{{- range $label, $_ := .podLabels }}
{{- if regexMatch "^(app\\.kubernetes\\.io/(name|instance|component)$|kueue\\.x-k8s\\.io/|reckon\\.dev/)" $label }}
{{- fail (printf "podLabels: %s is the chart's, or would make Reckon's pods wait for Reckon" $label) }}
{{- end }}
{{- end }}
{{- end }}
