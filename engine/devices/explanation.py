"""For `reckon why`: how many devices each selector, taint, holder and constraint ruled out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from reckon.engine.devices.allocator import claims_on_node, options_on
from reckon.engine.devices.demands import DeviceDemand, Option, Rule
from reckon.engine.devices.grants import OpenClaim
from reckon.engine.devices.memo import DeviceMemo, Site, reachable
from reckon.engine.devices.screening import Ground, Rejection, brief, judge, obstacle
from reckon.engine.devices.search import viable_values
from reckon.engine.devices.tally import UNLIMITED, Budget
from reckon.events.vgpu import VGPU
from reckon.projections.devices import Devices, Need
from reckon.projections.devices.catalog import DeviceKey, Offer

NodeFacts = tuple[str, Mapping[str, str], Mapping[str, int]]
"""A node's name, labels and allocatable resources."""

_Verdicts = dict[DeviceKey, Rejection | None]
_NAMED_HOLDERS = 3
_PHRASES = {
    Ground.POOL: "in pool {}",
    Ground.CLASS: "outside the class (`{}`)",
    Ground.SELECTOR: "ruled out by selector `{}`",
    Ground.ERROR: "on which selector {}",
    Ground.CAPACITY: "{}",
    Ground.UNSUPPORTED: "using {}, which Reckon does not implement",
    Ground.TAINT: "tainted {}",
    Ground.HOLDER: "held by {}",
    Ground.CAPACITY_USED: "with too little {} left",
    Ground.COUNTER: "short of shared counter {}",
    Ground.CONSTRAINT: "ruled out by {}",
}


class RuledOut(msgspec.Struct, frozen=True):
    """`subject` is the selector, taint, claim, capacity, counter, constraint or pool."""

    ground: Ground
    subject: str
    devices: int


class Explanation(msgspec.Struct, frozen=True):
    """One alternative of one request. Each device counts once, under the first check it fails.

    `claim` is empty for an extended resource, and `count` is None for a request for all devices.
    """

    claim: str
    request: str
    device_class: str
    count: int | None
    considered: int
    available: int
    most_on_one_node: int
    ruled_out: tuple[RuledOut, ...]
    text: str


def explain(
    devices: Devices, memo: DeviceMemo, need: Need, nodes: Iterable[NodeFacts]
) -> list[Explanation]:
    """Claims that are already allocated choose no devices, and so have no entry."""
    verdicts: dict[tuple[str, str], _Verdicts] = defaultdict(dict)
    examples: dict[tuple[str, str], Option] = {}
    most: Counter[tuple[str, str]] = Counter()
    for name, labels, allocatable in nodes:
        found = claims_on_node(devices, need, "", allocatable)
        claims = [claim for claim in found if isinstance(claim, OpenClaim)]
        site = memo.site(devices, name, labels)
        requests = options_on(devices, memo, [site] * len(claims), claims)
        for options in requests:
            certain = [others[0] for others in requests if len(others) == 1 and others != options]
            for option in options:
                claim = claims[option.claim]
                key = "" if claim.extended else claim.name, option.alternative.name
                here = dict(_spoiled(site, name)) | _verdicts(devices, memo, site, option, certain)
                examples[key] = option
                most[key] = max(most[key], sum(verdict is None for verdict in here.values()))
                for device, verdict in here.items():  # A device may serve from one node only.
                    if verdict is None or device not in verdicts[key]:
                        verdicts[key][device] = verdict
    return [_summary(key[0], option, verdicts[key], most[key]) for key, option in examples.items()]


def _spoiled(site: Site, node: str) -> Iterator[tuple[DeviceKey, Rejection | None]]:
    for pool in site.spoiled:
        rejection = Rejection(Ground.POOL, f"{'/'.join(pool.key)} ({pool.catalog.problem})")
        yield from ((o.key, rejection) for o in reachable(pool.catalog, node, site.labels))


def _verdicts(
    devices: Devices, memo: DeviceMemo, site: Site, option: Option, certain: list[Option]
) -> _Verdicts:
    verdicts: _Verdicts = {}
    eligible = {candidate.offer: candidate for candidate in option.screening.candidates}
    for offer in site.offers:
        if offer not in eligible:
            verdict = judge(devices, memo.selectors, offer, option.alternative)
            verdicts[offer.key] = verdict if isinstance(verdict, Rejection) else None
        elif option.alternative.admin_access:
            verdicts[offer.key] = None
        elif offer.taken:
            verdicts[offer.key] = Rejection(Ground.HOLDER, _holder(devices, offer))
        else:
            verdicts[offer.key] = obstacle(eligible[offer])
    for rule in option.rules:
        free = [c for c in option.screening.candidates if verdicts[c.offer.key] is None]
        kind = "distinctAttribute" if rule.constraint.distinct else "matchAttribute"
        for offer in _excluded(rule, DeviceDemand(option, option.count, free), certain):
            verdicts[offer.key] = Rejection(
                Ground.CONSTRAINT, f"{kind} {rule.constraint.attribute}"
            )
    return verdicts


def _holder(devices: Devices, offer: Offer) -> str:
    holdings = devices.inventory.pools[offer.key[:2]].holdings[offer.key[2]]
    return "/".join(min(holding.claim for holding in holdings))


def _excluded(rule: Rule, demand: DeviceDemand, certain: list[Option]) -> Iterator[Offer]:
    """Devices without the attribute, with a value that too few share, or that repeat a value."""
    others = [DeviceDemand(o, o.count, o.candidates) for o in certain if o.candidates]
    too_few_anyway = len(demand.candidates) < demand.count
    viable = set(viable_values(rule, [demand, *others], Budget(UNLIMITED)))
    seen: set[object] = set()
    alone = demand.count == 1 and not any(rule in other.rules for other in certain)
    for candidate in demand.candidates:
        values = rule.values(candidate)
        if rule.constraint.distinct:
            usable = alone or seen.isdisjoint(values)
            seen.update(values)
        else:
            usable = too_few_anyway or not viable.isdisjoint(values)
        if not values or not usable:
            yield candidate.offer


def _summary(claim: str, option: Option, verdicts: _Verdicts, most: int) -> Explanation:
    alternative, order = option.alternative, list(Ground)
    counts = Counter(verdict for verdict in verdicts.values() if verdict)
    ruled_out = sorted(
        (RuledOut(ground, subject, count) for (ground, subject), count in counts.items()),
        key=lambda each: (order.index(each.ground), -each.devices, each.subject),
    )
    available = len(verdicts) - counts.total()
    who = (
        f"Request {alternative.name} of claim {claim}" if claim else f"Resource {alternative.name}"
    )
    if alternative.device_class == VGPU:
        who = f"Container {alternative.name}"
    left = f"{available} available" + (f", at most {most} on one node" if available else "")
    text = (
        f"{who} needs {alternative.count or 'all'} of class {alternative.device_class}."
        f" Of {len(verdicts)} devices within reach: {'; '.join([*_phrases(ruled_out), left])}."
    )
    return Explanation(
        claim=claim,
        request=alternative.name,
        device_class=alternative.device_class,
        count=alternative.count,
        considered=len(verdicts),
        available=available,
        most_on_one_node=most,
        ruled_out=tuple(ruled_out),
        text=text,
    )


def _phrases(ruled_out: list[RuledOut]) -> Iterator[str]:
    """A full cluster has thousands of holders, so only the largest are named."""
    holders = [each for each in ruled_out if each.ground is Ground.HOLDER]
    for each in ruled_out:
        if each.ground is not Ground.HOLDER:
            subject = each.subject if each.ground is Ground.ERROR else brief(each.subject)
            yield f"{each.devices} {_PHRASES[each.ground].format(subject)}"
        elif each is holders[0]:
            names = ", ".join(holder.subject for holder in holders[:_NAMED_HOLDERS])
            if len(holders) > _NAMED_HOLDERS:
                names += f" and {len(holders) - _NAMED_HOLDERS} more"
            total = sum(holder.devices for holder in holders)
            yield f"{total} {_PHRASES[Ground.HOLDER].format(names)}"
