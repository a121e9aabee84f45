"""The outside: Kubernetes, real or simulated, translated to events and back."""
