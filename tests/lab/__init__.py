"""A real Kubernetes control plane on loopback, for tests, benchmarks and `make lab`.

Nothing here imports the product, so a fault in Reckon's client cannot hide itself.
"""

from tests.lab.api import Api, Json, Refused
from tests.lab.control_plane import Lab
from tests.lab.waiting import eventually

__all__ = ["Api", "Json", "Lab", "Refused", "eventually"]
