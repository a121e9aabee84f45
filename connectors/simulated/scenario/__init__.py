"""From manifests and their `reckon.dev/sim-*` annotations to checked, timed steps."""
