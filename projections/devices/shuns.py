"""Where a claim's binding conditions failed, so that its next attempt goes elsewhere."""

from collections import Counter
from dataclasses import dataclass, field

from reckon.events.devices import ClaimGrant, only_node
from reckon.projections.devices.catalog import DeviceKey

KEPT_EXTENDED = 16_384


@dataclass(slots=True)
class Shun:
    """Failures are counted, so that a claim that has tried everything takes turns."""

    devices: Counter[DeviceKey] = field(default_factory=Counter)
    nodes: Counter[str] = field(default_factory=Counter)


class Shuns:
    """By the claim's UID, or by name for an extended-resource claim.

    The latter is deleted with each failed attempt, so its record must outlive it. It goes when
    the pod is bound, or when it is the oldest of too many.
    """

    def __init__(self) -> None:
        self.by_uid: dict[str, Shun] = {}
        self.by_extended_name: dict[str, Shun] = {}

    def add(self, grant: ClaimGrant) -> None:
        suspects = [device for device in grant.allocation.devices if device.binding_conditions]
        if not suspects:
            return
        if grant.extended:
            shun = self.by_extended_name.setdefault(grant.name, Shun())
            if len(self.by_extended_name) > KEPT_EXTENDED:
                del self.by_extended_name[next(iter(self.by_extended_name))]
        else:
            shun = self.by_uid.setdefault(grant.uid, Shun())
        shun.devices.update((device.driver, device.pool, device.device) for device in suspects)
        for term in grant.allocation.node_terms:
            names = (name for requirement in term.fields for name in requirement.values)
            shun.nodes.update(name for name in names if term == only_node(name))
