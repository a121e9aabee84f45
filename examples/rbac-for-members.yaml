# All that a member's connector may do in the hub: read the jobs that it is sent, by name.
# Give it to the member's account with a RoleBinding in each namespace that the member serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reckon-member
rules:
  - apiGroups: [batch, batch.volcano.sh]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get]
