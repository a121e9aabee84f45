"""The pods that share a ticket, which we call a party. A pod on its own is a party of one.

Every count is kept up as pods change, so that a look at a party costs the same at any size. Pods
have no finalizer of ours, so what a deleted pod had achieved is remembered here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING

from reckon.events.jobs import ReclaimableReported, TicketDropped
from reckon.events.observations import Applied, Outcome, PodPhase, PodSeen, PriorityClassSeen, Seen
from reckon.events.pod_jobs import (
    GroupTerms,
    OwnersAdded,
    PodsHeld,
    PodsStarted,
    PodTicketRequested,
    QueuedPart,
    ReplacementsAwaited,
    ReplicatedSeen,
    TicketTerms,
)
from reckon.events.queues import FlavorSeen, TicketPrioritySeen
from reckon.events.steps import Step
from reckon.events.workloads import WorkloadSeen
from reckon.projections.lifecycles.docket import Pods, Tracker
from reckon.projections.tickets import Ticket, ticket_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

POD_KIND = "Pod"
# A ticket lists all its pods as owners, so each write to it costs in proportion. A large party
# therefore rests between its reports of reclaimable pods.
LARGE = 100
REST_PER_POD_MS = 30


class Standing(Enum):
    GATED = auto()
    FREE = auto()  # Its gate has been lifted.
    LEAVING = auto()  # It is being deleted, and may still be running.
    DONE = auto()  # It has done its part, and needs no replacement.
    LOST = auto()


_LIVE = (Standing.GATED, Standing.FREE)


def party_key(namespace: str, ticket: str) -> str:
    return f"pods:{namespace}/{ticket}"


class Party:
    def __init__(self, namespace: str, name: str) -> None:
        self.namespace = namespace
        self.name = name  # Of its ticket.
        self.key = party_key(namespace, name)
        self.parent: ReplicatedSeen | None = None  # While that wants this group,
        self.index = 0  # and which of its groups it is.
        self.part: QueuedPart | None = None  # Of the pod that changed last.
        self.members: dict[str, tuple[PodSeen, Standing]] = {}
        self.roles: dict[Standing, dict[str, dict[str, PodSeen]]] = {each: {} for each in Standing}
        self.terms: Counter[tuple[TicketTerms, GroupTerms | None]] = Counter()  # Of live pods.
        self.ready = 0
        self.strangers: dict[str, PodSeen] = {}  # Live pods that do not own its ticket yet.
        self.doomed: dict[str, PodSeen] = {}  # Their ticket was deleted.
        self.held = ""  # What its user was last told.
        self.rests_until_ms = 0
        # The rest goes with its ticket.
        self.own = ""  # The UID of a ticket that was made for it.
        self.dropped = ""  # That of one which we are deleting ourselves.
        self.owners: set[str] = set()
        self.departed: Counter[str] = Counter()  # Pods that were done, and have been deleted.
        self.final = False  # A pod has said that none is to be replaced.
        self.awaiting = False  # Its ticket says that pods need replacement.

    def count(self, standing: Standing, role: str | None = None) -> int:
        roles = self.roles[standing]
        return sum(map(len, roles.values())) if role is None else len(roles.get(role, ()))

    def pods(self, standing: Standing) -> Iterator[PodSeen]:
        return (pod for pods in self.roles[standing].values() for pod in pods.values())

    def enter(self, pod: PodSeen, part: QueuedPart, standing: Standing) -> None:
        self.members[pod.uid], self.part = (pod, standing), part
        self.roles[standing].setdefault(part.role, {})[pod.uid] = pod
        self.final |= not part.retriable
        if standing in _LIVE:
            self.terms[part.terms, part.group] += 1
            self.ready += part.ready
            if pod.uid not in self.owners:
                self.strangers[pod.uid] = pod

    def withdraw(self, uid: str) -> Standing:
        pod, standing = self.members.pop(uid)
        part, roles = pod.queued, self.roles[standing]
        assert part is not None
        del roles[part.role][uid]
        if not roles[part.role]:
            del roles[part.role]
        if standing in _LIVE:
            self.terms[part.terms, part.group] -= 1
            if not self.terms[part.terms, part.group]:
                del self.terms[part.terms, part.group]
            self.ready -= part.ready
            self.strangers.pop(uid, None)
        return standing

    def start_afresh(self) -> None:
        """What earlier pods did does not count towards a new ticket."""
        for pod in list(self.pods(Standing.DONE)):
            assert pod.queued is not None
            self.withdraw(pod.uid)
            self.enter(pod, pod.queued, Standing.LOST)
        self.strangers = {pod.uid: pod for each in _LIVE for pod in self.pods(each)}
        self.final = any(pod.queued and not pod.queued.retriable for pod in self.strangers.values())
        self.owners, self.departed, self.awaiting = set(), Counter(), False


class PodJobs(Tracker):
    hears_of = Pods.OF_JOBS

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.parties: dict[str, Party] = {}

    def ticket(self, party: Party) -> Ticket | None:
        return self._cluster.jobs.ticket(party.namespace, party.name)

    def is_enabled(self) -> bool:
        """Otherwise a predecessor may still be at work, and the pods are left to it."""
        return self._cluster.now.settings.webhooks

    def runs_on(self, ticket: Ticket) -> bool:
        """Whether an evicted ticket must keep its quota for now.

        One that has lost its last pod is about to be deleted, and must not stand in line again.
        """
        party = self.parties.get(party_key(ticket.seen.namespace, ticket.seen.name))
        if party is None or not self.is_enabled():
            return False
        step = self._cluster.open.concerning(Step, party.key)
        if party.count(Standing.FREE) or (step and isinstance(step.decision, PodsStarted)):
            return True
        return party.own == ticket.seen.uid and not (party.members or party.parent)

    def come_in_turn(self, ticket: Ticket) -> bool:
        """Whether some of its pods may be created only once others run."""
        party = self.parties.get(party_key(ticket.seen.namespace, ticket.seen.name))
        if party and party.parent:
            return party.parent.in_turn
        return bool(party and party.part and party.part.group and party.part.group.fast)

    def settle(self, ticket: Ticket) -> None:
        """A party waits for the outcome of a grant or an eviction, which is not an observation."""
        if (key := party_key(ticket.seen.namespace, ticket.seen.name)) in self.parties:
            self._cluster.docket.touch(key)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        match new or old:
            case PodSeen() as pod:
                before = old.queued if isinstance(old, PodSeen) else None
                if before or pod.queued:
                    self._follow_pod(pod, before, gone=new is None)
            case WorkloadSeen() as ticket:
                if party := self.parties.get(party_key(ticket.namespace, ticket.name)):
                    self._follow_ticket(party, ticket, gone=new is None)
            case ReplicatedSeen() as parent:
                earlier = old.tickets if isinstance(old, ReplicatedSeen) else ()
                self._follow_parent(parent, earlier, parent.tickets if new else ())
            case FlavorSeen() | PriorityClassSeen() | TicketPrioritySeen():
                self.reconsider()

    def decided(self, step: Step) -> None:
        if party := self.parties.get(step.subject):
            if isinstance(step, PodsHeld):
                party.held = step.message
            elif isinstance(step, TicketDropped):
                party.dropped = step.ticket.uid
            elif isinstance(step, PodTicketRequested):
                party.held = ""
                party.start_afresh()
            elif isinstance(step, ReclaimableReported) and len(party.owners) >= LARGE:
                rest_ms = REST_PER_POD_MS * len(party.owners)
                party.rests_until_ms = self._cluster.now.time_ms + rest_ms
                self._cluster.docket.set_alarm(party.rests_until_ms, party.key)

    def answered(self, step: Step, outcome: Outcome) -> None:
        if (party := self.parties.get(step.subject)) is None:
            return
        if isinstance(outcome, Applied) and self.ticket(party):
            if isinstance(step, PodTicketRequested | OwnersAdded):
                for uid in (pod.uid for pod in step.pods if pod.uid in party.members):
                    party.owners.add(uid)
                    party.strangers.pop(uid, None)
            elif isinstance(step, ReplacementsAwaited):
                party.awaiting = step.awaited
        self._settle(party)

    def reconsider(self) -> None:
        self._cluster.docket.touched.update(self.parties)

    def _party(self, namespace: str, name: str) -> Party:
        if (key := party_key(namespace, name)) not in self.parties:
            self.parties[key] = Party(namespace, name)
        return self.parties[key]

    def _follow_pod(self, pod: PodSeen, before: QueuedPart | None, gone: bool) -> None:
        part, standing = None if gone else pod.queued, None
        if part and part.guarded:
            self._cluster.docket.touch(pod.uid)
        if before and before.ticket:
            party = self._party(pod.namespace, before.ticket)
            standing = party.withdraw(pod.uid)
            if part is None or part.ticket != before.ticket:
                party.departed[before.role] += standing is Standing.DONE
                party.owners.discard(pod.uid)
                party.doomed.pop(pod.uid, None)
                self._settle(party)
        if part and part.ticket:
            party = self._party(pod.namespace, part.ticket)
            party.enter(pod, part, _standing(pod, part, standing))
            if pod.terminating:
                party.doomed.pop(pod.uid, None)
            self._settle(party)

    def _follow_ticket(self, party: Party, ticket: WorkloadSeen, gone: bool) -> None:
        if gone or ticket.deleting:
            if not ticket.finished:
                by_user = party.dropped != ticket.uid
                for uid, (pod, standing) in party.members.items():
                    stops = standing is Standing.FREE or (by_user and uid in party.owners)
                    if stops and not pod.terminating:
                        party.doomed[uid] = pod
            party.start_afresh()
        self._settle(party)

    def _follow_parent(
        self, parent: ReplicatedSeen, earlier: tuple[str, ...], wanted: tuple[str, ...]
    ) -> None:
        indexes = {name: index for index, name in enumerate(wanted)}
        for name in dict.fromkeys((*earlier, *wanted)):
            party = self._party(parent.namespace, name)
            party.parent, party.index = parent if name in indexes else None, indexes.get(name, 0)
            self._settle(party)

    def _settle(self, party: Party) -> None:
        cluster, ticket = self._cluster, self.ticket(party)
        if ticket is None and not (party.members or party.parent):
            del self.parties[party.key]
            cluster.docket.setbacks.pop(party.key, None)
            return
        cluster.docket.touch(party.key)
        if ticket and _is_made_for(ticket.seen, party):
            party.own = ticket.seen.uid
        if ticket and ticket.leaving:
            cluster.agenda.touch(ticket_key(party.namespace, party.name))


def _is_made_for(ticket: WorkloadSeen, party: Party) -> bool:
    if ticket.owner is None:
        return False
    return ticket.owner.uid == party.parent.uid if party.parent else ticket.owner.kind == POD_KIND


def _standing(pod: PodSeen, part: QueuedPart, earlier: Standing | None) -> Standing:
    """A pod that exits with 0 because it was told to stop has not done its part."""
    if pod.phase is PodPhase.SUCCEEDED:
        serving = part.group is not None and part.group.serving
        spoilt = serving or earlier in (Standing.LEAVING, Standing.LOST)
        return Standing.LOST if spoilt else Standing.DONE
    if pod.phase is PodPhase.FAILED:
        return Standing.LOST
    if pod.terminating:
        return Standing.LEAVING if pod.node else Standing.LOST
    return Standing.GATED if part.gated else Standing.FREE
