"""Reckon: a batch and AI scheduler for Kubernetes whose every decision can be replayed."""
