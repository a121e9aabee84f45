"""One cluster's state, and the two edits that keep its indexes in step: of a pod, of a workload."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import msgspec

from reckon.events.decisions import Seat, Waiting
from reckon.events.devices import ClaimSeen
from reckon.events.observations import PodSeen, Seen
from reckon.events.settings import Policy, Settings
from reckon.projections.advice import Counsel
from reckon.projections.agenda import Agenda
from reckon.projections.books import Books
from reckon.projections.brakes import Brakes
from reckon.projections.bulletins import Bulletins
from reckon.projections.claimants import Claimants
from reckon.projections.devices import Devices, Need, Stir, Unready, behind_leftover
from reckon.projections.devices.group_claims import claims_within
from reckon.projections.devices.vgpu import with_cards
from reckon.projections.federation.errands import Errands
from reckon.projections.federation.guests import Guests
from reckon.projections.federation.roster import Roster
from reckon.projections.federation.whole import Federation
from reckon.projections.lifecycles.batch import BatchJobs
from reckon.projections.lifecycles.docket import Docket
from reckon.projections.lifecycles.flows import Makers
from reckon.projections.lifecycles.jobs import Jobs
from reckon.projections.lifecycles.pins import Pins
from reckon.projections.lifecycles.pod_jobs import PodJobs
from reckon.projections.lifecycles.provisioning import Provisions
from reckon.projections.lifecycles.tickets import TicketLives
from reckon.projections.mix import Mix
from reckon.projections.neighbours.census import Census
from reckon.projections.nodes import Nodes
from reckon.projections.occupants import Occupants
from reckon.projections.open_decisions import OpenDecisions
from reckon.projections.priorities import Priorities
from reckon.projections.quarantine import Quarantine
from reckon.projections.quota.queues import Queues
from reckon.projections.scope import Boundary
from reckon.projections.seating import Seating
from reckon.projections.settling import follow_gang, give_up_unused_room, tell_lifecycles
from reckon.projections.start_failures import StartFailures
from reckon.projections.topology import Topology
from reckon.projections.vacancies import close_vacancies, keep_vacancy
from reckon.projections.volumes.state import Storage
from reckon.projections.workloads import (
    BINDING,
    BOUND,
    FAILED,
    LEAVING,
    NO_SEATS,
    PENDING,
    Pod,
    Room,
    Stage,
    Workload,
    workload_key,
)


@dataclass
class Now:
    """The inputs of the round in progress, shared by all clusters."""

    time_ms: int = 0
    settings: Settings = field(default_factory=Settings)


class Cluster:
    def __init__(self, name: str, now: Now, federation: Federation | None = None) -> None:
        self.name = name
        self.now = now
        self.federation = federation or Federation()
        self.federation.enter(self)
        self.pool = [self]  # All that share its queues and its ledger, the hub first.
        self.rested = False  # It is a member, and the last round to look at it found nothing.
        self.objects: dict[str, Seen] = {}  # The latest observation of each UID.
        self.unlisted: set[str] | None = None  # None until a connector has spoken.
        self.nodes = Nodes()
        self.devices = Devices(now)
        self.mix = Mix(self.nodes, self.devices)
        self.priorities = Priorities()
        self.agenda = Agenda()
        self.census = Census(self.nodes, self.agenda)
        self.topology = Topology()
        self.storage = Storage(self.nodes, self.agenda)
        self.seating = Seating(self.nodes, self.devices, self.census, self.storage.usage)
        self.queues = Queues()
        self.books = Books(self)
        self.occupants = Occupants(self)
        self.bulletins = Bulletins(self)
        self.holding: dict[str, Workload] = {}  # Those that have a hold.
        self.recovering: dict[str, Workload] = {}  # Those that have vacancies.
        self.start_failures = StartFailures(self)
        self.pods: dict[str, Pod] = {}
        self.workloads: dict[str, Workload] = {}
        self.reserved: Counter[str] = Counter()
        self.docket = Docket()
        self.ticket_lives = TicketLives(self)
        self.provisions = Provisions(self)
        self.batch_jobs = BatchJobs(self.docket, now)
        self.makers = Makers(self.docket)
        self.open = OpenDecisions()
        self.advice = Counsel()  # Only in a shadow log.
        self.jobs = Jobs(self)
        self.pod_jobs = PodJobs(self)
        self.pins = Pins(self)
        self.roster = Roster()
        self.errands = Errands(self)
        self.guests = Guests(self)
        self.scope = Boundary(self)
        self.brakes = Brakes(self)
        self.docket.add(self.ticket_lives, self.provisions, self.batch_jobs, self.makers, self.jobs)
        self.docket.add(self.pod_jobs, self.pins, self.errands, self.guests, self.scope)
        self.docket.add(self.brakes)
        self.quarantine = Quarantine(self)
        self._claimants = Claimants()
        self._changed: dict[str, Workload] = {}  # Since the last `refresh`.
        self._to_reconsider: set[str] = set()  # Namespaces, or "" for all.

    @property
    def listed(self) -> bool:
        """Whether the log is up to date with every kind."""
        return self.unlisted is not None and not self.unlisted

    @property
    def silent(self) -> bool:
        return self.name in self.federation.silent

    @property
    def awake(self) -> bool:
        """Whether anything may be decided for it."""
        return self.listed and not self.silent

    @property
    def hub(self) -> "Cluster | None":
        """The one that it is a member of."""
        return None if self.pool[0] is self else self.pool[0]

    @property
    def resting(self) -> bool:
        """Whether a round may pass it by. That only saves time: it would find nothing to do."""
        agenda = self.agenda
        return self.rested and not (
            agenda.touched
            or agenda.quota_freed
            or agenda.reshaped
            or self.docket.touched
            or self.bulletins.news
            or self._to_reconsider
            or self._changed
        )

    def device_need(self, pod: PodSeen, *, stand_in: bool = False) -> Need | Unready | None:
        """A `stand_in` is not known as a claimant, and neither are those tried along with it."""

        def shared(claim: str) -> bool:
            return stand_in or len(self._claimants.of((pod.namespace, claim))) > 1

        if not pod.node and (leftovers := self.devices.leftovers(pod.uid)):
            return behind_leftover(leftovers[0])
        workload = self.workloads.get(workload_key(pod)) if pod.claims else None
        claims = claims_within(workload.group if workload else None, pod)
        need = self.devices.need(pod.uid, pod.namespace, claims, pod.requests, shared)
        if pod.vgpu is None or isinstance(need, Unready):
            return need
        return with_cards(need, pod, spread=self.now.settings.vgpu is Policy.SPREAD)

    def stir(self, stir: Stir) -> None:
        """Wake whoever a change of devices concerns."""
        self.agenda.freed.update(stir.nodes)
        for claim in stir.claims:
            self._touch_pods(self._claimants.of(claim))
        if stir.pods:
            self._touch_pods(uid for uid in stir.pods if uid in self.pods)
        if stir.everything or self.devices.faulted.any_left(self.pods):
            self.agenda.reshaped = True

    def touch_waiting(self) -> None:
        """For the rare changes that can alter any workload's rank or demand."""
        for workload in self.workloads.values():
            if workload.wants_room:
                self.agenda.touch(workload.key)

    def reconsider(self, namespace: str = "") -> None:
        """For a change to the rules, which any workload may feel. `refresh` does the work."""
        self._to_reconsider.add(namespace)

    def refresh(self) -> None:
        """Bring up to date what would be too dear to follow event by event."""
        self.scope.refresh()
        if namespaces := self._to_reconsider:
            self._to_reconsider = set()
            for workload in list(self.workloads.values()):
                if "" in namespaces or workload.namespace in namespaces:
                    self.books.review(workload)
                    self.settle(workload)
        workloads, self._changed = self._changed.values(), {}
        for workload in workloads:
            self.books.register.enter(workload)
        if changed := self.books.balance():
            for each in self.pool:
                each.bulletins.follow(changed)
        self.occupants.refresh(workloads)
        self.quarantine.refresh()
        self.devices.inventory.sweep()
        for workload in self.holding.values():
            assert workload.hold is not None
            workload.hold.follow(self)

    def seat(self, workload: Workload, seats: Iterable[Seat]) -> None:
        """Replace the seats that are kept for it."""
        self._give_back(workload.seats.values())
        workload.seats = {seat.id: seat for seat in seats} or NO_SEATS
        self._keep(workload.seats.values())

    def add_seat(self, workload: Workload, seat: Seat) -> None:
        seats = workload.seats = workload.seats if isinstance(workload.seats, dict) else {}
        seats[seat.id] = seat
        self._keep([seat])

    def unseat(self, workload: Workload, *ids: str) -> None:
        seats = workload.seats
        if isinstance(seats, dict) and (gone := [seats.pop(id) for id in ids if id in seats]):
            self._give_back(gone)

    def _keep(self, seats: Collection[Seat]) -> None:
        self.seating.take(seats)
        self.pins.follow_seats(seats)
        self.census.announce(seat.likeness for seat in seats)

    def _give_back(self, seats: Collection[Seat]) -> None:
        for stir in self.seating.give_back(seats):
            self.stir(stir)
        self.pins.follow_seats(seats)
        self.census.announce(seat.likeness for seat in seats)
        for seat in seats:
            self.storage.announce(seat.mounts)

    def end_hold(self, workload: Workload) -> None:
        if self.holding.pop(workload.key, None):
            assert workload.hold is not None
            for seen in map(self.objects.get, workload.hold.decision.awaited):
                if isinstance(seen, ClaimSeen):  # Pods may join it again.
                    self._touch_pods(self._claimants.of((seen.namespace, seen.name)))
            workload.hold = None
            close_vacancies(self, workload)
            self.seat(workload, ())

    def add_pod(self, seen: PodSeen) -> None:
        pod = self.pods[seen.uid] = Pod(seen)
        workload = self._workload_of(seen)
        workload.welcome(seen)
        workload.count(pod, 1)
        self._settle_pod(workload, pod, None, None)

    def remove_pod(self, pod: Pod) -> None:
        before, room = pod.seen, pod.room
        workload = self.workloads[workload_key(before)]
        if pod.stage is BOUND:
            self.start_failures.given_up(workload, [pod])
        workload.count(pod, -1)
        workload.retire(pod)
        del self.pods[before.uid]
        self.agenda.doubt(workload.key, before.uid)
        self.open.end(Waiting, before.uid)
        self._follow_claims(before.uid, before, None)
        self.census.follow(before.uid, None, "", workload.key)
        if before.volumes:
            self.storage.follow_pod(before.uid, None, "", (), workload.key)
        self._move(before, room, None)
        paid = pod.charges
        self.books.drop_pod(pod)
        self.settle(workload)
        if room:
            keep_vacancy(self, workload, pod, paid)

    def editing(self, pod: Pod, *, settle: bool = True) -> "_Edit":
        """Wraps any change to a pod. Whoever places a whole gang may `settle` it just once."""
        return _Edit(self, pod, pod.seen, settle)

    def edited(self, pod: Pod, before: PodSeen, settle: bool = True) -> None:
        """Follows a change to a pod, whose `stage` and `room` are still as they were."""
        was, room = pod.stage, pod.room
        workload = former = self.workloads[workload_key(before)]
        if pod.seen.membership == before.membership and pod.seen.namespace == before.namespace:
            pod.restage()
            workload.recount(pod, before, was)
        else:
            seen, pod.seen = pod.seen, before
            former.count(pod, -1)
            pod.seen, workload = seen, self._workload_of(seen)
            pod.restage()
            workload.count(pod, 1)
        paid, never_ran = pod.charges, self._never_ran(workload, pod, was)
        self._settle_pod(workload, pod, before, room, settle)
        if room and (not pod.room or (pod.stage is LEAVING and was is not LEAVING)):
            keep_vacancy(self, workload, pod, paid, never_ran)
        if former is not workload:
            self.agenda.doubt(former.key, before.uid)
            self.settle(former)

    def advanced(self, pod: Pod, before: PodSeen) -> None:
        """`edited`, for a pod that is only seen bound or running in the room that it had.

        That is the commonest event, and unless the workload is `_unsettled` it changes no sum.
        """
        workload, was = self.workloads[workload_key(before)], pod.stage
        if _unsettled(workload):
            self.edited(pod, before)
            return
        pod.restage()
        workload.advance(pod, was)
        self.census.refresh(pod.seen)
        self.agenda.touch(workload.key)
        self._changed[workload.key] = workload

    def workload(self, key: str, namespace: str, name: str) -> Workload:
        if (workload := self.workloads.get(key)) is None:
            workload = self.workloads[key] = Workload(key, namespace, name)
        return workload

    def settle(self, workload: Workload, *, only_pods: bool = False) -> None:
        """Follows any change to a workload. What a ticket is charged does not go by its pods."""
        same_bill = only_pods and workload.ticket and not workload.hold
        self.agenda.touch(workload.key, evenly=bool(workload.pending))
        self._changed[workload.key] = workload
        if workload.group is not None or workload.reserved or workload.partial_since_ms:
            follow_gang(self, workload)
        if workload.hold or workload.seats or workload.vacancies:
            give_up_unused_room(self, workload)
        if workload.lacks_nodes_since_ms and not workload.wants_room:
            workload.lacks_nodes_since_ms = None
        if not same_bill:
            self.books.follow(workload)
        if workload.ticket or self.ticket_lives.starting:
            tell_lifecycles(self, workload)
        if not workload.exists:
            del self.workloads[workload.key]

    def _workload_of(self, pod: PodSeen) -> Workload:
        return self.workload(workload_key(pod), pod.namespace, pod.membership.group or pod.name)

    def _settle_pod(
        self,
        workload: Workload,
        pod: Pod,
        before: PodSeen | None,
        room: Room | None,
        settle: bool = True,
    ) -> None:
        seen = pod.seen
        self.agenda.doubt(workload.key, seen.uid)
        if pod.stage is not PENDING:
            pod.reason = None
            self.open.end(Waiting, seen.uid)
        if before is not seen:
            self._follow_claims(seen.uid, before, seen)
        now = pod.room
        self._move(seen, room, now)
        counted = seen if now or pod.stage is PENDING else None
        self.census.follow(seen.uid, counted, now.node if now else "", workload.key)
        if seen.volumes or (before and before.volumes):
            node, choices = now.node if now else "", pod.placement.volumes if pod.placement else ()
            self.storage.follow_pod(seen.uid, counted, node, choices, workload.key)
        self.books.follow_pod(workload, pod)
        if workload.ticket and seen.node and not (pod.decision or (before and before.node)):
            # Another scheduler has bound it, and a seat will never be taken.
            seats = (each for each in workload.seats.values() if each.role == seen.membership.role)
            self.unseat(workload, max((seat.id for seat in seats), default=""))
        if settle:
            self.settle(workload, only_pods=True)

    def _never_ran(self, workload: Workload, pod: Pod, was: Stage) -> bool:
        """Whether it has just failed without having started, which is then noted."""
        failed = pod.stage is FAILED and (was is BOUND or was is BINDING)
        if failed:
            self.start_failures.failed(workload, pod)
        elif pod.stage is LEAVING and was is BOUND and not pod.evicted:
            self.start_failures.given_up(workload, [pod])
        return failed

    def _move(self, pod: PodSeen, old: Room | None, new: Room | None) -> None:
        if old == new:
            return
        if new:
            self.nodes.charge(new.node, new.requests, 1)
            if not old:
                self.mix.count(pod, new.node)
        if old:
            self.nodes.charge(old.node, old.requests, -1)
            self.agenda.freed.add(old.node)
            if pod.node and not new:
                self.occupants.depart(pod.uid)

    def _follow_claims(self, uid: str, before: PodSeen | None, after: PodSeen | None) -> None:
        if (before and before.claims) or (after and after.claims):
            self._touch_pods(self._claimants.follow(uid, before, after))

    def _touch_pods(self, uids: Iterable[str]) -> None:
        for uid in uids:
            key = workload_key(self.pods[uid].seen)
            self.agenda.doubt(key, uid)
            self.agenda.touch(key, evenly=True)


class _Edit(msgspec.Struct):
    """A fifth of the cost of a `contextmanager`."""

    cluster: Cluster
    pod: Pod
    before: PodSeen
    settle: bool

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.cluster.edited(self.pod, self.before, self.settle)


def _unsettled(workload: Workload) -> bool:
    """Whether settling it depends on more than how many pods it has placed."""
    return bool(
        workload.ticket or workload.hold or workload.seats or workload.pending or workload.reason
    )
