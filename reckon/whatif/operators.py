"""A stand-in for the operators of jobs: it starts their pods, and says when they have finished."""

from collections import defaultdict
from functools import partial

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.jobs import names
from reckon.connectors.simulated.annotations import RUN
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.objects import (
    condition,
    has_ended,
    holds,
    name_of,
    namespace_of,
    owned_by,
    uid_of,
    with_conditions,
)
from reckon.connectors.skeletons.fields import duration
from reckon.events.observations import Grouping, PodSeen
from reckon.events.workloads import WorkloadSeen
from reckon.whatif.script import Script
from reckon.whatif.stage import Act, Stage

Key = tuple[str, str]


class Operators:
    def __init__(self, script: Script, stage: Stage) -> None:
        self._script = script
        self._stage = stage
        tickets = (each for each in script.last.values() if isinstance(each, WorkloadSeen))
        self._operated = {(t.namespace, t.name): t for t in tickets if script.is_operated(t)}
        self._started = {_ticket_of(life.first) for life in script.lives}
        self._started.update(
            key for key, each in self._operated.items() if script.tenures[each.uid].admitted_ms
        )
        self._held: defaultdict[Key, list[tuple[int, Act]]] = defaultdict(list)  # With lags.
        self._admitted_ms: dict[Key, int] = {}
        self._live_pods = Index(stage.store, [kinds.POD], _live_ticket)
        stage.store.listen([kinds.WORKLOAD], self._on_ticket)
        stage.store.listen([kinds.POD], self._on_pod)

    def runs(self, pod: PodSeen) -> bool:
        """Whether an operator creates this pod, and only while its ticket is admitted."""
        return not pod.queued and _ticket_of(pod) in self._operated

    def once_admitted(self, pod: PodSeen, lag_ms: int, create: Act) -> None:
        key = pod.namespace, pod.membership.group
        self._held[key].append((lag_ms, create))
        self._stage.at(self._stage.now_ms, partial(self._start, key))

    def _on_ticket(self, write: Write) -> None:
        old, ticket, stage = write.old, write.new, self._stage
        if ticket is None:
            return
        key, uid = (namespace_of(ticket), name_of(ticket)), uid_of(ticket)
        if key in self._operated and _runs(ticket) and not (old and _runs(old)):
            first = self._script.standing.get(uid) if old is None else None
            self._admitted_ms[key] = getattr(first, "admitted_ms", stage.now_ms)
            stage.at(stage.now_ms, partial(self._start, key))
        if old and holds(ticket, "Evicted") and not holds(old, "Evicted"):
            stage.at(stage.now_ms, partial(self._run_afresh, uid))

    def _on_pod(self, write: Write) -> None:
        if write.old and has_ended(write.latest):
            for key in self._operated.keys() & _live_ticket(write.old):
                # Twice over, so that a pod which follows this one is there by then.
                finish = partial(self._finish, key)
                self._stage.at(self._stage.now_ms, partial(self._stage.at, 0, finish))

    def _start(self, key: Key) -> None:
        ticket = self._stage.store.get(kinds.WORKLOAD, *key)
        if ticket is None or not _runs(ticket):
            return
        for lag_ms, create in self._held.pop(key, ()):
            if self._admitted_ms[key] + lag_ms <= self._stage.now_ms:
                create()
            else:
                self._held[key].append((lag_ms, create))
        if later := self._held.get(key):
            due_ms = self._admitted_ms[key] + min(lag_ms for lag_ms, _ in later)
            self._stage.at(due_ms, partial(self._start, key))
        if key not in self._started and not self._live_pods.uids(key):
            for pod_set in ticket["spec"]["podSets"]:
                for index in range(pod_set["count"]):
                    self._stage.create(_pod_of(ticket, pod_set, index))

    def _finish(self, key: Key) -> None:
        ticket, stage = self._stage.store.get(kinds.WORKLOAD, *key), self._stage
        idle = not self._live_pods.uids(key) and not self._held.get(key)
        if ticket and idle and _runs(ticket) and self._operated[key].finished:
            finished = condition("Finished", True, stage.now_ms, reason="Succeeded", message="")
            stage.server.amend(
                ticket, {"status": {"conditions": with_conditions(ticket, finished)}}
            )

    def _run_afresh(self, uid: str) -> None:
        """One that ran at the fork was given only the time that it had left."""
        ticket, tenure = self._stage.store.find(uid), self._script.tenures.get(uid)
        if ticket and tenure and RUN in names.annotations_of(ticket):
            notes = {RUN: duration(tenure.run_ms)}
            self._stage.server.amend(ticket, {"metadata": {"annotations": notes}})


def _ticket_of(pod: PodSeen) -> Key | None:
    member = pod.membership
    return (pod.namespace, member.group) if member.grouping is Grouping.TICKET else None


def _live_ticket(pod: Json) -> list[Key]:
    name = names.annotations_of(pod).get(names.WORKLOAD)
    return [(namespace_of(pod), name)] if name and not has_ended(pod) else []


def _runs(ticket: Json) -> bool:
    return (
        holds(ticket, "Admitted") and not holds(ticket, "Evicted") and not holds(ticket, "Finished")
    )


def _pod_of(ticket: Json, pod_set: Json, index: int) -> Json:
    """For a job that never started in the record."""
    template, name = pod_set["template"], name_of(ticket)
    metadata = {
        "namespace": namespace_of(ticket),
        "name": f"{name[:180]}-{pod_set['name']}-{index}",
        "labels": {names.POD_SET: pod_set["name"]},
        "annotations": names.annotations_of(template) | {names.WORKLOAD: name},
        "ownerReferences": owned_by(ticket),
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
