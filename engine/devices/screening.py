"""Which devices on a node could serve an alternative, and what rules out each of the others.

`screen` applies what changes only with slices, classes and rules, and so can be remembered.
`obstacle` applies what changes with every allocation. The allocator and `why` share both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from reckon.engine.devices.capacity import asked_of, charges
from reckon.engine.devices.cel import Fault, Selectors
from reckon.engine.devices.taints import spell_taint, taints_of
from reckon.events.devices import Alternative
from reckon.events.vgpu import VGPU
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import Costs, Offer, Place
from reckon.projections.matching import blocking_taint


class Ground(StrEnum):
    """Why a device was ruled out, in the order of the checks."""

    POOL = "pool"
    CLASS = "class"
    SELECTOR = "selector"
    ERROR = "error"
    CAPACITY = "capacity"
    UNSUPPORTED = "unsupported"
    TAINT = "taint"
    HOLDER = "holder"
    CAPACITY_USED = "capacity-used"
    COUNTER = "counter"
    CONSTRAINT = "constraint"


class Rejection(NamedTuple):
    ground: Ground
    subject: str = ""


@dataclass(slots=True, eq=False)
class DeviceCandidate:
    """A device for one alternative, and what that would take of its capacities."""

    offer: Offer
    shares: Costs


@dataclass(slots=True, eq=False)
class Screening:
    """Never changed once made, since nodes share it.

    `candidates` are in `narrowest_first` order, and `faults` in kube-scheduler's. `barred` is the
    first reason why a device that matches cannot be had, and `undersized` the first why one that
    the selectors accept does not match. It `roams` if other nodes can reach one of its devices.
    `spoiled` names the first pool within reach that cannot be used.
    """

    candidates: list[DeviceCandidate] = field(default_factory=list)
    faults: list[tuple[Offer, str]] = field(default_factory=list)
    barred: Rejection | None = None
    undersized: str = ""
    roams: bool = False
    spoiled: str = ""


_HELD = Rejection(Ground.HOLDER)
# Even a class without selectors has no vGPU cards in it.
_A_CARD = Rejection(Ground.CLASS, f'device.driver != "{VGPU}"')
_NOT_A_CARD = Rejection(Ground.CLASS, f'device.driver == "{VGPU}"')


def screen(
    devices: Devices, selectors: Selectors, offers: list[Offer], alternative: Alternative
) -> Screening:
    """`offers` are of one pool and one reach."""
    found = Screening()
    for offer in sorted(offers, key=lambda offer: offer.place):
        match judge(devices, selectors, offer, alternative):
            case Rejection(Ground.ERROR, text):
                found.faults.append((offer, text))
            case Rejection(Ground.TAINT | Ground.UNSUPPORTED) as rejection:
                found.barred = found.barred or rejection
            case Rejection(Ground.CAPACITY, text):
                found.undersized = found.undersized or text
            case dict(charged):
                shares = tuple((offer.capacities[name], n) for name, n in charged.items())
                found.candidates.append(DeviceCandidate(offer, shares))
    found.roams = bool(found.candidates or found.faults) and offers[0].breadth > 0
    return found


def merge(parts: Sequence[Screening], spoiled: str) -> Screening:
    parts = [p for p in parts if p.candidates or p.faults or p.barred or p.undersized]
    if len(parts) == 1 and not spoiled:
        return parts[0]
    return Screening(
        sorted((each for part in parts for each in part.candidates), key=narrowest_first),
        sorted((each for part in parts for each in part.faults), key=lambda each: each[0].place),
        next((part.barred for part in parts if part.barred), None),
        next((part.undersized for part in parts if part.undersized), ""),
        any(part.roams for part in parts),
        spoiled,
    )


def narrowest_first(candidate: DeviceCandidate) -> tuple[bool, int, Place]:
    offer = candidate.offer
    return offer.place.needs_preparation, offer.breadth, offer.place


def judge(
    devices: Devices, selectors: Selectors, offer: Offer, alternative: Alternative
) -> dict[str, int] | Rejection:
    """What the alternative would take of each capacity, or why it cannot have the device."""
    driver, device = offer.key[0], offer.device
    if (driver == VGPU) != (alternative.device_class == VGPU):
        return _NOT_A_CARD if driver != VGPU else _A_CARD
    for ground, expressions in (
        (Ground.CLASS, devices.classes[alternative.device_class].selectors),
        (Ground.SELECTOR, alternative.selectors),
    ):
        for expression in expressions:
            verdict = selectors.verdict(expression, driver, device)
            if isinstance(verdict, Fault):
                how = "fails" if verdict.compiles else "does not compile"
                return Rejection(Ground.ERROR, f"`{brief(expression)}` {how}: {verdict.text}")
            if not verdict:
                return Rejection(ground, expression)
    charged = charges(driver, device, asked_of(device, alternative))
    if isinstance(charged, str):
        return Rejection(Ground.CAPACITY, charged)
    if device.unsupported:
        return Rejection(Ground.UNSUPPORTED, ", ".join(device.unsupported))
    if taint := blocking_taint(taints_of(devices, selectors, offer), alternative.tolerations):
        return Rejection(Ground.TAINT, spell_taint(taint))
    return charged


def obstacle(candidate: DeviceCandidate) -> Rejection | None:
    """What other claims have taken that the candidate needs."""
    offer = candidate.offer
    if offer.taken:
        return _HELD
    for gauge, amount in candidate.shares:
        if gauge.used + amount > gauge.limit:
            return Rejection(Ground.CAPACITY_USED, gauge.name)
    if offer.counters and (short := offer.short_counter()):
        return Rejection(Ground.COUNTER, short.name)
    return None


def brief(expression: str) -> str:
    text = " ".join(expression.split())
    return text if len(text) <= 120 else text[:117] + "..."
