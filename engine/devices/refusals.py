"""Why a node cannot provide a pod's devices, in words that hold for many nodes and pods."""

from collections.abc import Sequence

import msgspec

from reckon.engine.devices.demands import Option
from reckon.engine.devices.screening import Ground, Rejection, obstacle
from reckon.events.devices import MAX_CONFIGS, MAX_RESULTS


class Refusal(msgspec.Struct, frozen=True):
    """`text` stands after "3 nodes:". If `fatal`, no other node is to be tried. If the search
    `gave_up`, an allocation may exist. It is `faulty` if a selector's error is the cause. If it
    `roams`, it may change with the use of devices that are not this node's own."""

    text: str
    fatal: bool = False
    gave_up: bool = False
    faulty: bool = False
    roams: bool = False


GAVE_UP = Refusal(
    "the search for devices gave up at its step limit, though there may be a way",
    gave_up=True,
)
TOO_MANY_CONFIGS = Refusal(f"a claim would get more than {MAX_CONFIGS} config entries")

_BECAUSE = {
    Ground.TAINT: "untolerated taint {}",
    Ground.UNSUPPORTED: "devices use {}, which Reckon does not implement",
    Ground.HOLDER: "in use",
    Ground.CAPACITY_USED: "too little {} left",
    Ground.COUNTER: "overlapping partitions are in use",
}


def faulty(option: Option) -> Refusal:
    text = f"for request {option.alternative.name}, selector {option.fault}"
    return Refusal(text, fatal=True, faulty=True)


def spoiled(option: Option) -> Refusal:
    name, pool = option.alternative.name, option.screening.spoiled
    return Refusal(f"request {name} is for all devices, and pool {pool}")


def lacking(options: Sequence[Option]) -> Refusal:
    """None of a request's options has enough devices, even with the node to itself."""
    option = options[-1]
    alternative, screening = option.alternative, option.screening
    what = f"of class {alternative.device_class} for request {alternative.name}"
    if len(options) > 1:
        what += " or its earlier alternatives"
    matching = len(screening.candidates)
    if matching < max(1, option.count) or (alternative.count is None and screening.barred):
        if screening.barred:
            return Refusal(f"too few usable devices {what} ({_because(screening.barred)})")
        hint = f" (there are devices {screening.undersized})" if screening.undersized else ""
        hint += f" (pool {screening.spoiled})" if screening.spoiled else ""
        return Refusal(f"{'too few' if matching else 'no'} matching devices {what}{hint}")
    if option.averse:
        return Refusal(f"too few free devices {what} (some are avoided after failures to start)")
    if not alternative.admin_access:
        found = [reason for c in screening.candidates if (reason := obstacle(c))]
        if matching - len(found) < option.count:
            return Refusal(f"too few free devices {what} ({_because(found[0])})")
    if not option.rules:
        return Refusal(f"too few free devices {what}")
    attributes = " and ".join(dict.fromkeys(rule.constraint.attribute for rule in option.rules))
    return Refusal(f"too few free devices {what} have the constrained attribute {attributes}")


def conflicting(requests: Sequence[Sequence[Option]]) -> Refusal:
    """Each request has enough devices, but no choice among them works."""
    viable = [[option for option in options if option.candidates] for options in requests]
    for claim in dict.fromkeys(options[0].claim for options in viable):
        counts = (min(o.count for o in options) for options in viable if options[0].claim == claim)
        if sum(counts) > MAX_RESULTS:
            return Refusal(f"a claim would get more than {MAX_RESULTS} devices")
    options = [option for options in viable for option in options]
    limits = [
        f"{'distinct' if rule.constraint.distinct else 'the same'} {rule.constraint.attribute}"
        for option in options
        for rule in option.rules
    ]
    if any(candidate.offer.counters for option in options for candidate in option.candidates):
        limits.append("no overlap between partitions")
    names = [options[0].alternative.name.split("/")[0] for options in viable]
    listed = ", ".join(names[:4]) + (" and others" if len(names) > 4 else "")
    what = f"request {listed}" if len(names) == 1 else f"{len(names)} requests ({listed}) together"
    how = f" with {' and '.join(dict.fromkeys(limits))}" if limits else ""
    return Refusal(f"too few free devices for {what}{how}")


def _because(rejection: Rejection) -> str:
    return _BECAUSE[rejection.ground].format(rejection.subject)
