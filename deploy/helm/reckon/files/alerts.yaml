# Prometheus rules for one installation. docs/operating.md says what to do about each alert.
groups:
  - name: reckon
    rules:
      - alert: ReckonNoLeader
        expr: absent(reckon_leader{part!="connector"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Reckon leads, or none is scraped. Nothing is scheduled.
      - alert: ReckonLogDown
        expr: reckon_log_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot open its log."
      - alert: ReckonLoopStalled
        expr: reckon_loop_stall_seconds > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The main loop of {{ $labels.instance }} has not turned for {{ $value | humanizeDuration }}."
      - alert: ReckonEvictionCapTripped
        expr: reckon_brake{brake="eviction-cap"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.reckon_cluster }} has reached its eviction cap, and evictions are paused."
      - alert: ReckonLogGap
        expr: reckon_brake{brake="log-gap"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The log was lost or cluster {{ $labels.reckon_cluster }} was restored, and evictions are paused."
      - alert: ReckonRivalRunning
        expr: max(reckon_rivals) > 0
        labels: {severity: critical}
        annotations:
          summary: Volcano, Kueue or kube-scheduler has started on work that is Reckon's.
      - alert: ReckonLeftPaused
        expr: reckon_brake{brake!~"eviction-cap|log-gap"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Brake {{ $labels.brake }} has paused {{ $labels.pause }} in cluster {{ $labels.reckon_cluster }} for an hour."
      - alert: ReckonWorkloadQuarantined
        expr: reckon_quarantined > 0
        labels: {severity: warning}
        annotations:
          summary: "A fault in Reckon keeps {{ $value }} workloads of cluster {{ $labels.reckon_cluster }} from being scheduled."
      - alert: ReckonClusterNotListed
        expr: reckon_cluster_listed == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.reckon_cluster }} cannot be listed, so nothing is decided for it."
      - alert: ReckonLeaderFlapping
        expr: sum by (job) (increase(reckon_terms_total[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The lead has changed hands more than three times in 30 minutes.
      - alert: ReckonRoundsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(reckon_round_duration_seconds_bucket[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One round in a hundred takes {{ $value | humanizeDuration }} or more."
      - alert: ReckonStandbyBehind
        expr: reckon_log_lag_seconds > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind the log."
      - alert: ReckonDecisionsStuck
        expr: reckon_oldest_open_decision_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A decision for cluster {{ $labels.reckon_cluster }} has been open for {{ $value | humanizeDuration }}."
      - alert: ReckonWritesFailing
        expr: sum by (job, verb, code) (rate(reckon_write_failures_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The API server keeps answering {{ $labels.verb }} with {{ $labels.code }}."
      - alert: ReckonConfigurationRejected
        expr: reckon_configuration_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its new configuration, and would not start with it."
      - alert: ReckonSnapshotsOverdue
        expr: reckon_snapshot_overdue == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last snapshot could not be written, so recovery is getting slower.
      - alert: ReckonRedisBehind
        expr: reckon_redis_up == 0 or reckon_redis_lag_seconds > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis is down or behind, so readers fold the log. Scheduling is not affected.
      - alert: ReckonMemberSilent
        expr: reckon_cluster_state{role="Member", state="Silent"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Member {{ $labels.reckon_cluster }} is silent. Its jobs are frozen, and keep their quota."
      - alert: ReckonNodeAvoided
        expr: reckon_avoiding_workloads > 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads keep failing to start on node {{ $labels.node }} {{ $labels.device }}"
      - alert: ReckonQueueInactive
        expr: >-
          kueue_cluster_queue_status{status="pending"} == 1
          and on (reckon_cluster, cluster_queue) kueue_pending_workloads > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ClusterQueue {{ $labels.cluster_queue }} admits nothing, and Workloads wait in it."
