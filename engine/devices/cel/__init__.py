"""Device selectors in CEL, as Kubernetes evaluates them."""

from reckon.engine.devices.cel.selectors import Fault, Selectors

__all__ = ["Fault", "Selectors"]
