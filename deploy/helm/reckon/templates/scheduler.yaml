{{- $name := .Release.Name }}
{{- $kafka := .Values.kafka }}
{{- $secrets := dict "webhooks" (include "reckon.webhookSecret" .) "web" .Values.web.tlsSecret "hub" .Values.federation.hubSecret }}
{{- if $kafka.brokers }}
{{- $secrets = merge $secrets (dict "kafka-account" $kafka.accountSecret "kafka-ca" $kafka.caSecret "kafka-client" $kafka.clientCertSecret) }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $secrets.web) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "reckon.metadata" (list . "scheduler" "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if and $kafka.brokers (not .Values.shadow) }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "reckon.selector" (list . "scheduler") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "reckon.labels" (list . "scheduler") | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- with include "reckon.priorityClass" . }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- include "reckon.pod" . | nindent 6 }}
      {{- include "reckon.nodes" .Values | nindent 6 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "reckon.selector" (list . "scheduler") | nindent 20 }}
        {{- end }}
      containers:
        - name: reckon
          {{- include "reckon.container" . | nindent 10 }}
          args: {{- include "reckon.args" (list . $secrets) | trim | nindent 12 }}
          {{- with include "reckon.env" . | trim }}
          env: {{- nindent 12 . }}
          {{- end }}
          ports:
            - {name: web, containerPort: {{ .Values.web.port }}, protocol: TCP}
            {{- if .Values.webhooks.enabled }}
            - {name: webhooks, containerPort: {{ .Values.webhooks.port }}, protocol: TCP}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if and $kafka.brokers .Values.webhooks.enabled }}
          # The Service still sends webhooks here for a moment, and one that fails refuses its job.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          # No subPath anywhere: the kubelet would not update such a file.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/reckon/config, readOnly: true}
            {{- if not $kafka.brokers }}
            - {name: log, mountPath: /var/lib/reckon}
            {{- end }}
            {{- range $volume, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $volume }}, mountPath: /etc/reckon/{{ $volume }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: {{ quote $name }}}}
        {{- if not $kafka.brokers }}
        - name: log
          persistentVolumeClaim: {claimName: {{ .Values.volume.existingClaim | default (print $name "-log") | quote }}}
        {{- end }}
        {{- range $volume, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $volume }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "reckon.metadata" (list . "scheduler" "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "reckon.selector" (list . "scheduler") | nindent 6 }}
{{- end }}
{{- if .Values.priorityClass.create }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "reckon.priorityClass" . | quote }}
  labels: {{- include "reckon.labels" (list . "scheduler") | nindent 4 }}
description: Reckon's own pods, which must not wait behind the jobs that they schedule.
value: {{ int .Values.priorityClass.value }}
{{- end }}
{{- if not (or $kafka.brokers .Values.volume.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "reckon.metadata" (list . "scheduler" "-log") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.volume.size }}}
{{- end }}
