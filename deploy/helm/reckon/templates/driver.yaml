{{- with .Values.driver }}
{{- if .enabled }}
{{- $name := print $.Release.Name "-driver" }}
{{- $rights := $.Files.Get "files/rights.yaml" | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "reckon.metadata" (list $ "driver" "-driver") | nindent 2 }}
{{- include "reckon.grant" (dict "root" $ "component" "driver" "suffix" "-driver" "rules" $rights.driver) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "reckon.metadata" (list $ "driver" "-driver") | nindent 2 }}
data: {{- dict "inventory.yaml" (toYaml .inventory) | toYaml | nindent 2 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "reckon.metadata" (list $ "driver" "-driver") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "reckon.selector" (list $ "driver") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "reckon.labels" (list $ "driver") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- with include "reckon.priorityClass" $ }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- include "reckon.pod" $ | nindent 6 }}
      {{- include "reckon.nodes" . | nindent 6 }}
      # Root owns the kubelet's folders. It needs no capability and no privilege.
      securityContext: {runAsUser: 0, runAsGroup: 0, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: driver
          {{- include "reckon.container" $ | nindent 10 }}
          args:
            - driver
            - --inventory=/etc/reckon/driver/inventory.yaml
            - {{ print "--kubelet-dir=" .kubeletDir | quote }}
            - {{ print "--cdi-dir=" .cdiDir | quote }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
          resources: {{- toYaml .resources | nindent 12 }}
          {{- /* Not the kubelet's whole folder, which holds every pod's Secrets. */}}
          {{- $written := list (print .kubeletDir "/plugins") (print .kubeletDir "/plugins_registry") .cdiDir }}
          {{- $folders := concat $written .hostPaths }}
          volumeMounts:
            - {name: inventory, mountPath: /etc/reckon/driver, readOnly: true}
            {{- range $n, $path := $folders }}
            - {name: host-{{ $n }}, mountPath: {{ quote $path }}{{ if ge $n (len $written) }}, readOnly: true{{ end }}}
            {{- end }}
      volumes:
        - {name: inventory, configMap: {name: {{ $name }}}}
        {{- range $n, $path := $folders }}
        - {name: host-{{ $n }}, hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}}
        {{- end }}
{{- end }}
{{- end }}
