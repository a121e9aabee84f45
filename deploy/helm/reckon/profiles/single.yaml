# One replica, with the embedded log on a volume. Nothing is scheduled while it restarts.
replicas: 1
volume:
  size: 20Gi
