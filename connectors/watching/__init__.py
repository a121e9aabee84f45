"""From the API server to the log: list, watch, normalize, and keep only what changed."""
