"""Where a pod's volumes let it go, and which volumes its unbound claims get there."""
