"""A cluster as large as Kubernetes supports, on a real API server, with a long log that fits it."""
