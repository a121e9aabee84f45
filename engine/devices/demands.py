"""The search's terms: alternatives with the devices that are free for them, and their rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from reckon.engine.devices.screening import DeviceCandidate, Screening, obstacle
from reckon.events.devices import Alternative, ClaimSpec, Constraint
from reckon.projections.devices.catalog import DeviceKey, Offer
from reckon.projections.devices.shuns import Shun

Fillable = Mapping[str, Sequence[int]]


@dataclass(slots=True, eq=False)
class Rule:
    """One constraint of one claim. Demands that share the object are bound together."""

    constraint: Constraint

    def covers(self, alternative: Alternative) -> bool:
        names = self.constraint.requests
        return not names or alternative.name in names or alternative.name.split("/")[0] in names

    def values(self, candidate: DeviceCandidate) -> list[Hashable]:
        """Typed, since 1 and "1" differ. A single value is a list of one."""
        attribute = candidate.offer.attributes.get(self.constraint.attribute)
        return [(attribute.type, value) for value in attribute.values] if attribute else []


@dataclass(slots=True, eq=False)
class Option:
    """An alternative of a request of the pod's `claim`th unallocated claim, on this node.

    `rank` is its place under `firstAvailable`. It has no `candidates` if it cannot be met.
    `fault` is a selector's error that ends the pod's attempt if this option proves not to do.
    It is `shared` if other pods name its claim too, and `averse` if it has passed over free devices
    that its workload avoids. `fillable` has, by driver, what each rest of a device is worth.
    """

    claim: int
    rank: int
    alternative: Alternative
    screening: Screening
    count: int
    candidates: list[DeviceCandidate]
    rules: tuple[Rule, ...]
    shun: Shun | None
    fault: str = ""
    shared: bool = False
    averse: bool = False
    fillable: Fillable | None = None

    def remoteness(self, offer: Offer) -> int:
        """Less is better. A claim of one pod leaves alone what other nodes could use, and a shared
        one leaves its pods as many nodes as it can."""
        if self.shared:
            return 0 if offer.device.binds_to_node else -offer.breadth
        return offer.breadth


@dataclass(slots=True, eq=False)
class DeviceDemand:
    """What an option still lacks at some point of the search. Never changed once made."""

    option: Option
    count: int
    candidates: list[DeviceCandidate]

    @property
    def occupies(self) -> bool:
        return not self.option.alternative.admin_access

    def among(self, candidates: list[DeviceCandidate]) -> "DeviceDemand":
        return DeviceDemand(self.option, self.count, candidates)


def option_for(
    claim: int,
    rank: int,
    alternative: Alternative,
    screening: Screening,
    rules: list[Rule],
    shun: Shun | None,
    shared: bool,
) -> Option:
    admin, free, fault = alternative.admin_access, screening.candidates, ""
    if not admin:
        free = [candidate for candidate in free if obstacle(candidate) is None]
    # Kubernetes evaluates selectors as it goes, so only a search that gets as far as a free
    # device with a faulty attribute is ended by it.
    for faulty, text in screening.faults:
        if admin or alternative.count is None or not faulty.taken:
            free, fault = [c for c in free if c.offer.place < faulty.place], text
            break
    covering = tuple(rule for rule in rules if rule.covers(alternative)) if rules else ()
    for rule in covering:
        free = [candidate for candidate in free if rule.values(candidate)]
    count = alternative.count or len(screening.candidates)
    if len(free) < count or (alternative.count is None and screening.barred):
        free = []
    return Option(claim, rank, alternative, screening, count, free, covering, shun, fault, shared)


def avoid(option: Option, devices: frozenset[DeviceKey]) -> None:
    kept = [each for each in option.candidates if each.offer.key not in devices]
    option.averse = len(kept) < len(option.candidates)
    option.candidates = kept if len(kept) >= option.count else []


def rules_of(spec: ClaimSpec) -> list[Rule]:
    return [Rule(constraint) for constraint in spec.constraints]
