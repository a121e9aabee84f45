"""Why something waits: facts for the log, and their wording for people."""

from enum import StrEnum

from reckon.events.values import Value


class Cause(StrEnum):
    NO_ROOM = "no-room"
    GAVE_UP = "gave-up"
    NOT_ADMITTED = "not-admitted"
    NO_GROUP = "no-group"
    TOO_FEW_PODS = "too-few-pods"
    TOO_LARGE = "too-large"
    GATED = "gated"
    OTHER_SCHEDULER = "other-scheduler"
    UNSUPPORTED = "unsupported"
    CLAIM_NOT_READY = "claim-not-ready"
    BACKING_OFF = "backing-off"
    TOO_FEW_SUBGROUPS = "too-few-subgroups"
    SHORT_SUBGROUP = "short-subgroup"
    # These three have a level of a topology, and are kinds of NO_ROOM and GAVE_UP.
    NO_DOMAIN = "no-domain"
    DOMAINS_UNTRIED = "domains-untried"
    DOMAIN_FULL = "domain-full"
    # These have a whole sentence as their subject.
    OUT_OF_SCOPE = "out-of-scope"
    BRAKED = "braked"
    QUARANTINED = "quarantined"
    MISCONFIGURED = "misconfigured"
    STOPPED = "stopped"
    NO_FLAVOR = "no-flavor"
    NO_TICKET = "no-ticket"
    NAMESPACE_QUOTA = "namespace-quota"
    # These four have a resource.
    NO_QUOTA = "no-quota"
    OVER_LIMIT = "over-limit"
    OVER_SHARE = "over-share"
    NOT_GRANTED = "not-granted"
    PREEMPTING = "preempting"
    RESERVED = "reserved"
    BEHIND = "behind"
    OTHERS_STARTING = "others-starting"
    OVER_CAP = "over-cap"  # Of a member cluster, which is its domain.
    NO_CLUSTER = "no-cluster"  # Its obstacles are sentences, about so many members each.


LACK_OF_ROOM = frozenset(
    {Cause.NO_ROOM, Cause.GAVE_UP, Cause.NO_DOMAIN, Cause.DOMAINS_UNTRIED, Cause.DOMAIN_FULL}
)
LACK_OF_QUOTA = frozenset({Cause.NO_QUOTA, Cause.OVER_LIMIT, Cause.OVER_SHARE, Cause.OVER_CAP})


class Obstacle(Value, frozen=True):
    """One thing that rules nodes out, and how many."""

    text: str
    nodes: int


class Reason(Value, frozen=True):
    cause: Cause
    subject: str = ""  # The group, role, resource, feature or error that the cause is about.
    needed: int = 0
    found: int = 0
    nodes: int = 0
    obstacles: tuple[Obstacle, ...] = ()
    member: str = ""  # The pod that the cause applies to, when it holds up its whole gang.
    queue: str = ""
    flavor: str = ""
    domain: str = ""
    placed: int = 0  # How many other pods of the gang had been found room by then.
    hopeless: bool = False  # It could not start on the empty cluster, so it claims no share.
    has_room: bool = False  # Nodes would take it, and only its queue's share is in the way.


def differs(old: Reason | None, new: Reason) -> bool:
    """Whether `new` is worth saying. Counts drift all the time, so only a real step is."""
    return old is None or _gist(old) != _gist(new)


def _gist(reason: Reason) -> tuple[object, ...]:
    eighths = 8 * reason.found // reason.needed if reason.cause is Cause.TOO_FEW_PODS else 0
    obstacles = sorted(obstacle.text for obstacle in reason.obstacles)
    rest = reason.queue, reason.flavor, reason.hopeless, reason.has_room
    return reason.cause, reason.subject, reason.needed, reason.member, eighths, obstacles, rest


def describe(reason: Reason) -> str:
    text = _sentence(reason)
    return f"The gang waits for its pod {reason.member}. {text}" if reason.member else text


def _sentence(reason: Reason) -> str:
    subject, needed, found = reason.subject, reason.needed, reason.found
    match reason.cause:
        case Cause.NO_ROOM if needed > 1:
            return (
                f"The gang needs room for {needed} pods at once, and there is room for {found}. "
                f"For the next one, {_nodes(reason)}"
            )
        case Cause.NO_ROOM:
            return _nodes(reason)
        case Cause.GAVE_UP:
            return (
                f"The search for a way to place {needed} pods at once ran out of steps. "
                f"The first try placed {found}; for the next one, {_nodes(reason)}"
            )
        case Cause.NOT_ADMITTED:
            return (
                f"The group is not admitted: its minResources asks for {amount(subject, needed)} "
                f"{subject}, and the cluster has {amount(subject, found)} free and unreserved."
            )
        case Cause.NO_GROUP:
            return f"Its PodGroup {subject} does not exist yet."
        case Cause.TOO_FEW_PODS:
            role = f" of task {subject}" if subject else ""
            pods = "1 pod" if needed == 1 else f"{needed} pods"
            return f"The gang needs {pods}{role} to start, and has {found}."
        case Cause.TOO_FEW_SUBGROUPS:
            return f"The gang needs {needed} of its subgroups {subject} to start, and has {found}."
        case Cause.SHORT_SUBGROUP:
            return f"Subgroup {subject} needs {needed} pods to start, and has {found}."
        case Cause.NO_DOMAIN | Cause.DOMAINS_UNTRIED:
            return " ".join((_no_domain(reason), *(each.text for each in reason.obstacles)))
        case Cause.DOMAIN_FULL:
            return (
                f"It must join its gang's other pods in the {subject} domain {reason.domain}, "
                f"which has room for {found} of the {needed} to be placed."
            )
        case Cause.TOO_LARGE:
            return f"The gang needs {needed} pods at once, and the limit is {found}."
        case Cause.GATED:
            return f"It is held by the scheduling gate {subject}."
        case Cause.OTHER_SCHEDULER:
            return f"It names the scheduler {subject}, which Reckon does not serve."
        case Cause.UNSUPPORTED:
            return f"It uses {subject}: not supported by Reckon yet, and never ignored."
        case (
            Cause.CLAIM_NOT_READY
            | Cause.OUT_OF_SCOPE
            | Cause.BRAKED
            | Cause.QUARANTINED
            | Cause.MISCONFIGURED
            | Cause.STOPPED
            | Cause.NO_FLAVOR
            | Cause.NO_TICKET
            | Cause.NAMESPACE_QUOTA
        ):
            return subject
        case Cause.NO_QUOTA:
            return f"{_asks(reason)} has {amount(subject, found)} of its quota left."
        case Cause.OVER_LIMIT:
            return f"{_asks(reason)} can never have more than {amount(subject, found)}."
        case Cause.OVER_SHARE:
            return f"{_asks(reason)} has {amount(subject, found)} left of its share of the cluster."
        case Cause.OVER_CAP:
            whose = f" for queue {reason.queue}" if reason.queue else ""
            return (
                f"It needs {amount(subject, needed)} {subject}, and cluster {reason.domain} has"
                f" {amount(subject, found)} left of its cap{whose}."
            )
        case Cause.NO_CLUSTER:
            return " ".join((subject, *(each.text for each in reason.obstacles)))
        case Cause.NOT_GRANTED:
            return (
                f"Its claims would take {amount(subject, needed)} {subject}, and its Workload has"
                f" only {amount(subject, found)} left of what it was admitted with."
            )
        case Cause.PREEMPTING:
            return "Room is held for it, and it starts when those who were evicted have stopped."
        case Cause.RESERVED:
            return "It has waited long, so room is reserved for it as others finish."
        case Cause.BEHIND:
            return f"Queue {reason.queue} is strictly in order, and one ahead of it cannot start."
        case Cause.OTHERS_STARTING:
            return "It fits, and waits until the pods of all admitted workloads are ready."
        case Cause.BACKING_OFF:
            return f"The last attempt failed and will be repeated: {subject}"


def _no_domain(reason: Reason) -> str:
    start = f"With {reason.placed} of the gang's pods placed, no" if reason.placed else "No"
    tried = " that was tried" if reason.cause is Cause.DOMAINS_UNTRIED else ""
    pods = "1 pod" if reason.needed == 1 else f"{reason.needed} pods"
    best = f"the best, {reason.domain}, has room for {reason.found}"
    ending = best if reason.domain else "no node is in such a domain"
    return f"{start} {reason.subject} domain{tried} has room for {pods}; {ending}."


def _asks(reason: Reason) -> str:
    flavor = f" of flavor {reason.flavor}" if reason.flavor else ""
    needed = amount(reason.subject, reason.needed)
    return f"It needs {needed} {reason.subject}{flavor}, and queue {reason.queue}"


def _nodes(reason: Reason) -> str:
    if not reason.nodes:
        return "0/0 nodes are available: the cluster has no nodes."
    counts = ", ".join(f"{obstacle.nodes} {obstacle.text}" for obstacle in reason.obstacles)
    return f"0/{reason.nodes} nodes are available: {counts}."


def amount(resource: str, units: int) -> str:
    """An amount as a manifest would write it."""
    if resource == "cpu":
        return f"{units}m" if units % 1000 else str(units // 1000)
    if units and resource.startswith(("memory", "ephemeral-storage", "hugepages-")):
        for power, suffix in ((40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if units % 2**power == 0:
                return f"{units >> power}{suffix}"
    return str(units)
