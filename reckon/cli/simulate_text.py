"""How a simulation ended, as tables and a last line."""

from collections import Counter
from collections.abc import Iterator

from reckon.audit.past import Removal, is_echo
from reckon.audit.phrases import counted, victim_name
from reckon.audit.times import format_time
from reckon.audit.views import VIEWS, Item
from reckon.cli.output import say, table
from reckon.events.decisions import Evicted
from reckon.projections.state import State


def summarize(state: State, removals: list[Removal], last_ms: int) -> None:
    shown, evictions = _tables(state), list(_evictions(removals))
    where = ({"CLUSTER": "cluster"} if len(state.clusters) > 1 else {}) | {"NAMESPACE": "namespace"}
    for kind, items in shown.items():
        if items:
            print(*table(items, {**where, **VIEWS[kind].columns}), "", sep="\n")
    if evictions:
        print(*table(evictions, {name.upper(): name for name in evictions[0]}), "", sep="\n")
    totals = ", and ".join(_totals(state, shown["workloads"]))
    ending = f", with {counted(len(evictions), 'eviction')}" if evictions else ""
    say(f"{totals} after round {state.round} ({format_time(last_ms)}){ending}.")


def _tables(state: State) -> dict[str, list[Item]]:
    def items(kind: str) -> list[Item]:
        clusters, view = state.clusters.values(), VIEWS[kind]
        return [item | {"cluster": each.name} for each in clusters for item in view.items(each)]

    sent = state.federation.hub.errands.by_uid if state.federation.hub else {}
    return {
        "pods": items("pods"),
        "jobs": [  # The other tables tell of the rest.
            job
            for job in items("jobs")
            if job["kind"] == "vcjob"
            or job["uid"] in sent
            or (job["status"] == "Suspended" and not job["workloads"])
        ],
        "workloads": [  # One that is dispatched has its row in the member.
            w for w in items("workloads") if w["kind"] == "Workload" and w["phase"] != "Dispatched"
        ],
        "pending": items("pending"),
    }


def _evictions(removals: list[Removal]) -> Iterator[Item]:
    for round, each in removals:
        if isinstance(each, Evicted) and not is_echo(each):
            yield {
                "time": format_time(round.time_ms),
                "evicted": victim_name(each),
                "extent": "whole" if each.whole else "part",
                "ground": each.ground,
                "by": each.by and f"{each.by.namespace}/{each.by.name}",
            }


def _totals(state: State, tickets: list[Item]) -> Iterator[str]:
    pods = [pod for each in state.clusters.values() for pod in each.pods.values()]
    if pods or not tickets:
        yield f"{sum(bool(pod.seen.node) for pod in pods)} of {len(pods)} pods are bound"
    if tickets:
        phases = Counter(item["phase"] for item in tickets)
        finished = f" ({phases['Finished']} finished)" if phases["Finished"] else ""
        yield f"{phases['Admitted']} of {len(tickets)} Workloads are admitted{finished}"
