"""How large a simulation may be. Past any of these, the input is refused before anything runs."""

from reckon.connectors.manifests.limits import MIB

MOST_COPIES = 100_000
# Documents with their copies, and the pods that their controllers would run at one time.
MOST_OBJECTS = 250_000
MOST_COMPLETIONS = 1_000_000
# A real API server's limit on a request.
LARGEST_OBJECT_BYTES = 3 * MIB
LARGEST_SCENARIO_BYTES = 256 * MIB
MOST_GROWN = 10_000  # The nodes that an autoscaler adds to one pool.
