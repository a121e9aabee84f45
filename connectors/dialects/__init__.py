"""Kubernetes and vendor objects translated into the log's vocabulary, and status back.

This is the only place that knows their JSON, and the gate that keeps everything a scheduler
does not need (env, commands, templates, whole annotation maps) out of the log.
"""
