{{- /* No `conversion`: Reckon sets that field as it runs, and it must have no other owner. */ -}}
{{- range $family, $wanted := .Values.crds }}
{{- if $wanted }}
{{- range ($.Files.Get (printf "files/crds/%s.yaml" $family) | fromYaml).definitions }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .metadata.name }}
  labels: {{- include "reckon.labels" (list $ "crd") | nindent 4 }}
  annotations:
    # To delete a CRD is to delete every queue and job of its kind.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    {{- with .metadata.annotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec: {{- toYaml .spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
