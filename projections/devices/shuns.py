"""Where a gang's binding conditions failed, so that its next attempt goes elsewhere."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from reckon.events.devices import Allocation, ClaimGrant, pinned_node
from reckon.projections.devices.catalog import DeviceKey

KEPT_EXTENDED = 16_384


class Shun:
    """Failures are counted, so that a claim that has tried everything takes turns."""

    def __init__(self) -> None:
        self.devices: Counter[DeviceKey] = Counter()
        self.nodes: Counter[str] = Counter()
        self._shape: Hashable = None

    @property
    def shape(self) -> Hashable:
        """Equal for equal counts, so that pods which shun the same stay interchangeable."""
        if self._shape is None:
            self._shape = frozenset((*self.devices.items(), *self.nodes.items()))
        return self._shape

    def worst_nodes(self) -> list[str]:
        most = max(self.nodes.values(), default=0)
        return [node for node, failures in self.nodes.items() if failures == most]

    def count(self, failed: Allocation) -> None:
        if suspects := [device for device in failed.devices if device.binding_conditions]:
            self.devices.update((each.driver, each.pool, each.device) for each in suspects)
            if node := pinned_node(failed):
                self.nodes[node] += 1
            self._shape = None


class Shuns:
    """By the claim's UID, or by name for an extended-resource claim.

    The latter is deleted with each failed attempt, so its record must outlive it. It goes when
    the pod is bound, or when it is the oldest of too many.
    """

    def __init__(self) -> None:
        self.by_uid: dict[str, Shun] = {}
        self.by_extended_name: dict[str, Shun] = {}

    def add(self, failed: Iterable[ClaimGrant], gang: Sequence[ClaimGrant]) -> None:
        """A gang's claims share one record, or each in turn would try the same broken device."""
        shun = next(filter(None, map(self._of, gang)), Shun())
        for grant in failed:
            shun.count(grant.allocation)
        for grant in gang if shun.devices else ():
            if grant.extended:
                self.by_extended_name[grant.name] = shun
            else:
                self.by_uid[grant.uid] = shun
        while len(self.by_extended_name) > KEPT_EXTENDED:
            del self.by_extended_name[next(iter(self.by_extended_name))]

    def _of(self, grant: ClaimGrant) -> Shun | None:
        if grant.extended:
            return self.by_extended_name.get(grant.name)
        return self.by_uid.get(grant.uid)
