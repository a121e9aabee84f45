apiVersion: v2
name: reckon
description: A batch and AI scheduler for Kubernetes whose every decision can be replayed
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
