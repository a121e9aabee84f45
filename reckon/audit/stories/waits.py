"""The facts of a wait: the limit that binds, who holds it, who is ahead, and the way out."""

from collections.abc import Iterator

import msgspec

from reckon.audit.holders import DEVICES, holders, limiting_account
from reckon.audit.names import Name, queue_name
from reckon.audit.pending import ahead_of
from reckon.audit.phrases import MOST_NAMED, quantities
from reckon.audit.queues import Figures, figures
from reckon.audit.remedies.changes import workload_name
from reckon.audit.remedies.search import LACKS, Found, Remedy, find_remedies, is_routed
from reckon.engine.diagnosis import Diagnosis
from reckon.events.reasons import LACK_OF_QUOTA, Cause, Reason, amount
from reckon.projections.cluster import Cluster
from reckon.projections.standing import priority
from reckon.projections.state import State
from reckon.projections.workloads import Workload

MOST_LISTED = 50
_NONE_FOUND = "No change to quotas or nodes, and no ending of other work, was found to let it run."


class Limit(msgspec.Struct):
    """`queue` is its own, or the one above it whose limit it has run into."""

    queue: Name
    needed: str
    left: str
    figures: Figures


class Other(msgspec.Struct, omit_defaults=True):
    workload: Name
    priority: int
    queue: Name | None = None
    holds: dict[str, str] = {}  # Of what is lacking. `devices` are those of DRA.


class Wait(msgspec.Struct, rename="camel"):
    """The lists are cut at `MOST_LISTED`, and the counts are not."""

    workload: Name
    reason: Reason | None
    running: int = 0  # Of its pods. With any, a remedy is for one more.
    limit: Limit | None = None
    holders: list[Other] = []
    holder_count: int = 0
    ahead: list[Other] = []
    ahead_count: int = 0
    remedy: Remedy | None = None
    alternatives: list[Remedy] = []
    no_remedy: str = ""  # Why there is none, as a sentence, if one was looked for.
    cut_short: bool = False  # The search ran out of trials, so it may have missed a smaller one.


def wait_of(cluster: Cluster, workload: Workload, diagnosis: Diagnosis) -> Wait:
    reason = diagnosis.reason or next(iter(diagnosis.pods.values()), None)
    wait, lack = Wait(workload_name(workload), reason, workload.active), diagnosis.lack
    if lack and lack.cause in LACK_OF_QUOTA - {Cause.OVER_CAP} and workload.account:
        account, resource = limiting_account(cluster, workload, lack), lack.subject
        numbers = amount(resource, lack.needed), amount(resource, lack.found)
        use = figures(cluster, account, (lack.flavor, resource))
        wait.limit = Limit(queue_name(account.id), *numbers, use)
    if lack and lack.cause in LACKS and lack.cause is not Cause.OVER_LIMIT:
        found = holders(cluster, workload, lack)
        wait.holders = [_other(cluster, w, quantities(n)) for w, n in found[:MOST_LISTED]]
        wait.holder_count = len(found)
    ahead = ahead_of(cluster, workload)
    wait.ahead = [_other(cluster, each, {}) for each in ahead[:MOST_LISTED]]
    wait.ahead_count = len(ahead)
    return wait


def add_remedy(wait: Wait, state: State, cluster: Cluster, workload: Workload, share: int) -> None:
    if wait.reason and wait.reason.cause in (Cause.PREEMPTING, Cause.BRAKED, Cause.QUARANTINED):
        return
    if cluster.brakes.all_paused:
        return
    found = find_remedies(state, cluster, workload, share) if cluster.listed else Found([], True)
    wait.cut_short = found.exhausted
    if found.remedies:
        wait.remedy, *wait.alternatives = found.remedies
    elif found.exhausted:
        wait.no_remedy = "The search for a change that would let it run reached its limit."
    elif not found.needless and wait.reason and not is_routed(workload):
        wait.no_remedy = _NONE_FOUND


def wait_lines(wait: Wait) -> Iterator[str]:
    if wait.holders:
        yield f"What it lacks is held by {_listed(wait.holders, wait.holder_count)}."
    if wait.ahead:
        yield f"Ahead of it: {_listed(wait.ahead, wait.ahead_count)}."
    if wait.remedy:
        what = "more of it" if wait.running else "it"
        yield f"The smallest change that would let {what} run: {wait.remedy}"
    yield from (f"  Or {each}" for each in wait.alternatives)
    if wait.remedy and wait.cut_short:
        yield "  The search reached its limit before it had tried every kind of change."
    yield from filter(None, [wait.no_remedy])


def _other(cluster: Cluster, workload: Workload, holds: dict[str, str]) -> Other:
    queue = queue_name(workload.account) if workload.account else None
    return Other(workload_name(workload), priority(cluster, workload), queue, holds)


def _listed(others: list[Other], count: int) -> str:
    def said(other: Other) -> str:
        held = ", ".join(
            "1 device" if (n, name) == ("1", DEVICES) else f"{n} {name}"
            for name, n in other.holds.items()
        )
        return f"{other.workload.qualified} ({held or f'priority {other.priority}'})"

    more = f" and {count - MOST_NAMED} more" if count > MOST_NAMED else ""
    return ", ".join(map(said, others[:MOST_NAMED])) + more
