"""The next step of the pods that share a ticket. The first rule that applies gives it.

1. Pods whose ticket was deleted are deleted.
2. Without a ticket, one is asked for: see pod_jobs_forming.py.
3. A ticket that nobody has a use for is deleted, and one whose pods have ended is finished.
4. Pods that are past their gates without an admission are deleted. So are surplus pods.
5. The other pods become owners of the ticket, and as many are started as it has quota for.
6. The ticket is kept up to date: terms, reclaimable pods, replacements, readiness.

Apart from these, a pod that has ended or is being deleted loses a predecessor's finalizer.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from reckon.engine.lifecycles import jobs_terms as terms
from reckon.engine.lifecycles.pod_jobs_forming import (
    MOST_PODS,
    hold,
    oldest_first,
    refs,
    request,
)
from reckon.events.jobs import Ending, Halt, ReadinessReported, ReclaimableReported, TicketDropped
from reckon.events.observations import ENDED_PHASES, PodPhase, PodSeen
from reckon.events.pod_jobs import (
    OwnersAdded,
    PodLetGo,
    PodsFinished,
    PodsStarted,
    PodsStopped,
    PodTicketUpdated,
    ReplacementsAwaited,
    SurplusDeleted,
)
from reckon.events.steps import Step
from reckon.events.values import Resources
from reckon.events.workloads import Readiness
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.pod_jobs import POD_KIND, Party, Standing
from reckon.projections.tickets import Ticket


def next_step(cluster: Cluster, subject: str) -> Step | None:
    if pod := cluster.pods.get(subject):
        seen = pod.seen
        due = (
            seen.queued and seen.queued.guarded and (seen.terminating or seen.phase in ENDED_PHASES)
        )
        return PodLetGo(cluster.name, subject, pod.ref) if due else None
    party = cluster.pod_jobs.parties.get(subject)
    if party is None or not cluster.pod_jobs.is_enabled():
        return None
    if party.doomed:
        pods = refs(islice(party.doomed.values(), MOST_PODS))
        return PodsStopped(cluster.name, subject, Halt.TICKET_DELETED, None, pods)
    ticket = cluster.pod_jobs.ticket(party)
    return _Case(cluster, party, ticket).step() if ticket else request(cluster, party)


class _Case:
    def __init__(self, cluster: Cluster, party: Party, ticket: Ticket) -> None:
        self._cluster = cluster
        self._party = party
        self._ticket = ticket
        self._seen = seen = ticket.seen
        self._on = cluster.name, party.key, ticket.ref
        self._group = party.part.group if party.part else None
        self._prebuilt = bool(party.part and party.part.prebuilt)
        self._own = party.own == seen.uid
        self._counts = {each.name: each.count for each in seen.pod_sets}
        # It is for the groups of a StatefulSet or the like, which replaces pods and counts them.
        self._replicated = self._own and bool(seen.owner and seen.owner.kind != POD_KIND)

    def step(self) -> Step | None:
        seen, party = self._seen, self._party
        if seen.deleting or not seen.pod_sets or self._ticket.evicting or self._ticket.granted:
            return None
        if not self._own and (not self._prebuilt or self._cluster.jobs.owner(seen)):
            text = f"A Workload named {seen.name} exists already, and is not for these pods."
            return hold(self._cluster, party, "WorkloadNameConflict", text)
        if self._is_useless():
            return TicketDropped(*self._on, None)
        if seen.finished:
            text = f"Workload {seen.name} has finished, so no more pods can run on it."
            return hold(self._cluster, party, "FinishedWorkload", text) if self._group else None
        if not (party.members or party.parent):
            return None
        step = self._finish() or self._stop() or self._trim() or self._enrol() or self._start()
        return step or self._amend() or self._report() or self._hold_strays()

    def _is_useless(self) -> bool:
        party, seen = self._party, self._seen
        if not self._own:
            return False
        if party.parent:
            return not self._suits(party.parent.roles)
        running = party.count(Standing.FREE) + party.count(Standing.LEAVING)
        if self._replicated or not party.members:
            return not running
        dying = self._group is None and all(pod.terminating for pod, _ in party.members.values())
        return dying and not seen.finished and not (running and seen.admission)

    def _suits(self, roles: Resources) -> bool:
        """One with quota can shrink where it is. To grow, it starts again."""
        if self._seen.admission is None:
            return self._counts == dict(roles) and not self._seen.reclaimable
        left = Counter(self._counts) - Counter(self._seen.reclaimable)
        return self._counts.keys() == roles.keys() and Counter(roles) <= left

    def _done(self, role: str) -> int:
        done = self._party.count(Standing.DONE, role) + self._party.departed[role]
        return min(self._counts[role], max(done, self._seen.reclaimable.get(role, 0)))

    def _finish(self) -> Step | None:
        party, group = self._party, self._group
        if party.parent or (group and group.serving):
            return None
        if group is None:
            return self._finish_single()
        done, total = sum(map(self._done, self._counts)), sum(self._counts.values())
        if done < total and (party.terms or party.count(Standing.LEAVING) or not party.final):
            return None
        # Kueue calls this a success even if a group that may not be retried has failed pods.
        (told,) = refs(pod for pod, _ in islice(party.members.values(), 1))
        return PodsFinished(*self._on, Ending.SUCCEEDED, f"Pods succeeded: {done}/{total}.", told)

    def _finish_single(self) -> Step | None:
        pod = oldest_first(each for each, _ in self._party.members.values())[0]
        (ref,) = refs([pod])
        if pod.phase in ENDED_PHASES:
            ending = Ending.SUCCEEDED if pod.phase is PodPhase.SUCCEEDED else Ending.FAILED
            return PodsFinished(*self._on, ending, "", ref)
        if self._prebuilt and not self._is_for(pod):
            text = "The prebuilt workload is out of sync with its user job"
            return PodsFinished(*self._on, Ending.OUT_OF_SYNC, text, ref)
        return None

    def _is_for(self, pod: PodSeen) -> bool:
        if list(self._counts.values()) != [1]:
            return False
        asked = pod.requests.items() if pod.queued and pod.queued.gated else ()
        return all(n <= ask.requests.get(r, 0) for ask in self._ticket.asks for r, n in asked)

    def _stop(self) -> Step | None:
        seen, party = self._seen, self._party
        if (seen.admitted and seen.evicted_ms is None) or not party.count(Standing.FREE):
            return None
        halt = Halt.NOT_ADMITTED if seen.last_evicted_ms is None else Halt.EVICTED
        pods = refs(islice(party.pods(Standing.FREE), MOST_PODS))
        return PodsStopped(self._cluster.name, party.key, halt, self._ticket.ref, pods)

    def _roles(self) -> Iterator[tuple[str, str]]:
        """Each pod set, with the role of its pods. A prebuilt one may have any name."""
        single = self._party.part if self._group is None else None
        return ((name, single.role if single else name) for name in self._counts)

    def _trim(self) -> Step | None:
        party = self._party
        for role, count in self._counts.items() if self._group and not self._replicated else ():
            room = max(0, count - self._done(role) - party.count(Standing.FREE, role))
            if party.count(Standing.GATED, role) > room:
                surplus = oldest_first(party.roles[Standing.GATED][role].values())[room:]
                return SurplusDeleted(self._cluster.name, party.key, refs(surplus[:MOST_PODS]))
        return None

    def _enrol(self) -> Step | None:
        pods = () if self._replicated else self._party.strangers.values()
        return OwnersAdded(*self._on, refs(pods)) if pods else None

    def _start(self) -> Step | None:
        """A replacement waits until the pod before it has stopped, since both would be running."""
        party, ticket, seen = self._party, self._ticket, self._seen
        if not (seen.admission and seen.admitted and seen.active) or ticket.leaving:
            return None
        pods: list[PodSeen] = []
        for (name, role), allowed in zip(self._roles(), terms.allowed(ticket), strict=True):
            running = party.count(Standing.FREE, role) + party.count(Standing.LEAVING, role)
            room = min(allowed, self._counts[name] - self._done(name)) - running
            if room > 0:
                pods += oldest_first(party.roles[Standing.GATED].get(role, {}).values())[:room]
        if not pods or (starts := terms.starts(self._cluster, ticket)) is None:
            return None
        return PodsStarted(*self._on, seen.admission.queue, starts, refs(pods[:MOST_PODS]))

    def _amend(self) -> Step | None:
        """Once its pods agree."""
        party, seen = self._party, self._seen
        if party.parent:
            wanted = party.parent.terms
        elif len(party.terms) == 1 and not self._prebuilt:
            ((wanted, _),) = party.terms
        else:
            return None
        stated = seen.queue, seen.disruption.max_run_ms if seen.disruption else None
        whole = seen.admission is None and stated != (wanted.queue, wanted.max_run_ms)
        urgency = terms.new_urgency(self._cluster, wanted.priority_class, seen)
        due = whole or urgency or wanted.gated_by != seen.gated_by
        return PodTicketUpdated(*self._on, wanted, urgency, whole) if due else None

    def _report(self) -> Step | None:
        party, seen = self._party, self._seen
        spare = Resources((role, n) for role in sorted(self._counts) if (n := self._spare(role)))
        rests = self._cluster.now.time_ms < party.rests_until_ms
        if self._group and spare != seen.reclaimable and not (rests or self._ticket.leaving):
            return ReclaimableReported(*self._on, None, spare)
        if self._group and (awaited := self._lacks_pods()) != party.awaiting:
            return ReplacementsAwaited(*self._on, awaited)
        if seen.admitted and seen.evicted_ms is None:
            needed = party.parent.roles.values() if party.parent else self._counts.values()
            ready = party.ready + (0 if party.parent else sum(spare.values())) >= sum(needed)
            readiness: Readiness | None = terms.readiness(seen.readiness, ready)
        else:
            readiness = Readiness.STARTING if seen.readiness else None
        if readiness and readiness is not seen.readiness:
            return ReadinessReported(*self._on, None, readiness)
        return None

    def _spare(self, role: str) -> int:
        party, done = self._party, self._done(role)
        if party.parent is None:
            return done
        running = party.count(Standing.FREE, role) + party.count(Standing.LEAVING, role)
        return max(done, self._counts[role] - max(running, party.parent.roles.get(role, 0)))

    def _lacks_pods(self) -> bool:
        party, group = self._party, self._group
        for role, count in self._counts.items():
            present = party.count(Standing.GATED, role) + party.count(Standing.FREE, role)
            if present + self._done(role) < (min(1, count) if group and group.fast else count):
                return True
        return False

    def _hold_strays(self) -> Step | None:
        roles = self._party.roles[Standing.GATED] if self._group else {}
        role = min((each for each in roles if each not in self._counts), default=None)
        if role is None:
            return None
        text = f"Workload {self._seen.name} has no pod set for pods with the role hash {role}."
        return hold(self._cluster, self._party, "ErrWorkloadCompose", text, role)
