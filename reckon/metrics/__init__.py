"""Prometheus metrics and health probes, for `run` and `connect`.

Counters move as the leader folds, so history that is replayed counts for nothing. Gauges are read
from the state between two rounds, and only when somebody scrapes.
"""
