# As they stand, these run one replica with its log on a volume. See profiles/ and docs/operating.md.

image:
  repository: reckon # Build deploy/Dockerfile, push it, and name it here.
  tag: "" # The chart's appVersion unless given.
  digest: "" # Used in place of the tag.
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 1 # More need Kafka.
shadow: false # Record and advise; write nothing to the cluster.
cluster: default # What the log calls this cluster.
logFormat: json
extraArgs: []
extraEnv: []

# The fields of a Reckon Configuration. Running pods reload these two, without a restart.
config: {}
# Volcano's or Kueue's own configuration, by file name. `config` overrides them.
configFiles: {}

# namespaceSelector, nodeSelector and duties: see docs/canary.md. Running pods reload it too.
scope: {}
allowRivals: false # Start even where a live Volcano or Kueue overlaps the scope.

# Turn a family off where the cluster has its CRDs already. They stay on uninstall.
crds:
  kueue: true
  volcano: true
  reckon: true

# Rights that only a feature needs.
rights:
  kueueJobs: true # Patch Jobs, JobSets and operators' jobs, to hold them for quota.
  autoscalers: true # Read the signs of Cluster Autoscaler and Karpenter.
  volcanoJobPlugins: false # Secrets, ConfigMaps and Services everywhere, for svc, ssh and ray.
  member: false # Create and delete the copies of a hub's jobs.
  memberSecrets: false # Get Secrets and ConfigMaps, to turn down a job that names a missing one.

# The embedded log, unless kafka.brokers is set. The claim stays on uninstall.
volume:
  size: 20Gi
  storageClass: "" # Block storage: SQLite is not safe on NFS.
  existingClaim: ""

# Each Secret exists already, in the release's namespace.
kafka:
  brokers: [] # HOST:PORT
  prefix: reckon
  securityProtocol: "" # Follows from the Secrets unless given.
  saslMechanism: ""
  accountSecret: "" # username, password
  caSecret: "" # ca.crt
  clientCertSecret: "" # tls.crt, tls.key
  leaseSeconds: 10

# See docs/federation.md and profiles/member.yaml.
federation:
  # In a member: a Secret with the key `kubeconfig`, for its account in the hub. This release is
  # then only the connector of `cluster`, and has its settings from the hub's scheduler.
  hubSecret: ""
  # In the hub: each member gets the account RELEASE-member-NAME, to read these namespaces' jobs.
  members: []
  namespaces: []

redis:
  url: "" # With no password in it.
  passwordSecret: "" # password

webhooks:
  enabled: true
  port: 9443
  visibility: false # Kueue's visibility API.
  # Reckon makes and renews its own certificate, unless one of these two gives it one.
  existingSecret: "" # tls.crt, tls.key, ca.crt
  certManager:
    enabled: false
    issuerRef: {} # An issuer that fills in ca.crt. Without one, the chart makes an authority.

# The port also serves the probes and the metrics, so it is open even with the page off.
web:
  enabled: true # The right to check tokens, without which the page shows nothing.
  port: 8080
  hosts: [] # Names by which it is reached, besides its Service's.
  tlsSecret: "" # tls.crt, tls.key

monitoring:
  serviceMonitor: false
  prometheusRule: false
  dashboard: false # A ConfigMap for Grafana's sidecar.
  labels: {} # For the first two, if Prometheus selects by label.
  interval: 30s
  tlsConfig: {} # How Prometheus trusts web.tlsSecret.

priorityClass:
  create: true
  name: "" # An existing class, with `create: false`.
  value: 1000000000

# No CPU limit: a throttled leader loses its Lease. The memory is for up to 150,000 pods: the
# request covers the scheduler, and the limit the page's and Redis's copies of the state too.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 4Gi}
startupSeconds: 600 # How long a start may take before the pod is restarted.
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {} # Unless given, replicas prefer different nodes.

# The node DRA driver. It runs as root with host paths, so its namespace must allow those.
driver:
  enabled: false
  inventory: {} # As in docs/driver.md. Running pods follow changes.
  kubeletDir: /var/lib/kubelet
  cdiDir: /var/run/cdi
  hostPaths: [] # Folders that hold the files of binding conditions.
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 384Mi}
  nodeSelector: {}
  tolerations: [{operator: Exists}]
