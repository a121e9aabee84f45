"""The labels and annotations of federation."""

# On a job or a namespace of the hub.
FEDERATED = "reckon.dev/federated"

# On the hub's job. Its user writes the first three.
SELECTOR = "reckon.dev/cluster-selector"
PREFERENCE = "reckon.dev/cluster-preference"
MOVE_AFTER = "reckon.dev/move-after"
CLUSTER = "reckon.dev/cluster"

# On a copy. A claim template has the first two.
HUB = "reckon.dev/origin-cluster"
ORIGIN = "reckon.dev/origin-uid"
ATTEMPT = "reckon.dev/attempt"
HELD = "reckon.dev/held"  # For a kind that cannot be suspended.
