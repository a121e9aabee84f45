"""Lifting victims off the real ledger, nodes and devices, and putting them back."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from msgspec.structs import replace

from reckon.engine.eviction.victims import Victim, departed, price_of_one, spare_pods
from reckon.engine.trial import Trial
from reckon.events.decisions import Seat
from reckon.events.devices import Allocation, ClaimSeen
from reckon.events.policies import BudgetSeen
from reckon.events.workloads import Ground
from reckon.projections.quota.accounts import Charge
from reckon.projections.volumes.usage import mounts_of
from reckon.projections.workloads import Pod


class Taken(NamedTuple):
    """A whole victim comes without the surplus that was taken from it before."""

    victim: Victim
    ground: Ground | None  # None if it is not evicted, but waited for.
    pods: tuple[Pod, ...]
    charges: tuple[Charge, ...]
    seats: tuple[Seat, ...]
    budgets: Counter[BudgetSeen]


class Clearing:
    """Starts without the claims of pods that have ended. Puts everything back on exit."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._cluster = trial.cluster
        self.taken: list[Taken] = []
        self.claims: dict[str, ClaimSeen] = {}  # Those that all their pods have left.
        self._pods: set[str] = set()
        self._whole: set[str] = set()
        self._shrunk: Counter[tuple[str, str | None]] = Counter()  # By role, and in all.
        self._spent: Counter[BudgetSeen] = Counter()

    def __enter__(self) -> Self:
        self._pods.update(departed(self._cluster))
        self._follow_claims(sorted(self._pods))
        return self

    def __exit__(self, *_: object) -> None:
        self.keep(0)
        ended, self._pods = sorted(self._pods), set()
        self._follow_claims(ended)

    def take(self, victim: Victim, ground: Ground | None) -> bool:
        """Unless that would leave a gang under its minimum, or break a disruption budget."""
        if not victim.leaving and (victim.workload.key in self._whole or self._too_many(victim)):
            return False
        pods = tuple(pod for pod in victim.pods if pod.seen.uid not in self._pods)
        budgets = self._trial.budgets
        spent = budgets.spent_on(pods) if ground else Counter()
        if any(self._spent[each] + n > budgets.allowed(each) for each, n in spent.items()):
            return False
        charges = (*self._own_charges(victim), *(each for pod in pods for each in pod.charges))
        seats = tuple(victim.workload.seats.values()) if victim.whole else ()
        self.lift(Taken(victim, ground, pods, charges, seats, spent))
        return True

    def lift(self, taken: Taken, index: int | None = None) -> None:
        self.taken.insert(len(self.taken) if index is None else index, taken)
        self._move(taken, -1)

    def put_back(self, index: int = -1) -> Taken:
        taken = self.taken.pop(index)
        self._move(taken, 1)
        return taken

    def keep(self, count: int) -> None:
        """Put back all but the first so many."""
        while len(self.taken) > count:
            self.put_back()

    def is_bound_to_go(self, taken: Taken) -> bool:
        """Surplus cannot stay when its gang goes."""
        victim = taken.victim
        return not (victim.whole or victim.leaving) and victim.workload.key in self._whole

    def _too_many(self, victim: Victim) -> bool:
        key, count = victim.workload.key, max(1, len(victim.pods))
        return not victim.whole and any(
            self._shrunk[key, role] + count > spare_pods(victim.workload, role)
            for role in (victim.role, None)
        )

    def _own_charges(self, victim: Victim) -> Iterator[Charge]:
        workload, ticket = victim.workload, victim.workload.ticket
        if victim.whole:
            yield from workload.charges
        if ticket is None or victim.leaving:
            return
        if not victim.whole:
            yield price_of_one(ticket, victim.role)
            return
        for (key, role), count in self._shrunk.items():
            if key == workload.key and role is not None and count:
                one = price_of_one(ticket, role)
                yield one._replace(amounts={k: -count * n for k, n in one.amounts.items()})

    def _move(self, taken: Taken, sign: int) -> None:
        """Put it there (1), or lift it (-1)."""
        cluster, victim, key = self._cluster, taken.victim, taken.victim.workload.key
        self._trial.room_changed()
        cluster.books.ledger.book(taken.charges, sign)
        (cluster.seating.take if sign > 0 else cluster.seating.give_back)(taken.seats)
        (self._spent.subtract if sign > 0 else self._spent.update)(taken.budgets)
        if victim.whole:
            (self._whole.remove if sign > 0 else self._whole.add)(key)
        elif not victim.leaving:
            for role in (victim.role, None):
                self._shrunk[key, role] -= sign * max(1, len(victim.pods))
        for pod in taken.pods:
            assert pod.room is not None
            (self._pods.remove if sign > 0 else self._pods.add)(pod.seen.uid)
            if mounts := mounts_of(pod.seen, pod.placement.volumes if pod.placement else ()):
                cluster.storage.usage.count(mounts, pod.room.node, sign)
            node = cluster.nodes.get(pod.room.node)
            if node and node.seen:
                cluster.nodes.charge(*pod.room, sign)
                cluster.census.count(pod.seen, node.name, sign)
        self._follow_claims(pod.seen.uid for pod in taken.pods)

    def _follow_claims(self, pod_uids: Iterable[str]) -> None:
        for uid in pod_uids:
            for claim in self._cluster.books.devices.reserved_for(uid):
                self._follow_claim(claim)

    def _follow_claim(self, claim: ClaimSeen) -> None:
        """A claim gives up its devices when its last pod has gone."""
        inventory, key = self._cluster.devices.inventory, (claim.namespace, claim.name)
        deserted = all(consumer.uid in self._pods for consumer in claim.reserved_for)
        deserted &= not self._cluster.devices.holders(claim.uid)  # Another pod is joining it.
        if deserted and claim.uid not in self.claims:
            self.claims[claim.uid] = claim
            inventory.give_back(key, self._on_offer(claim))
        elif not deserted and claim.uid in self.claims:
            del self.claims[claim.uid]
            inventory.take(key, self._on_offer(claim))

    def _on_offer(self, claim: ClaimSeen) -> Allocation:
        """A withdrawn device helps nobody."""
        allocation, pools = claim.allocation or Allocation(), self._cluster.devices.inventory.pools
        devices = tuple(
            given
            for given in allocation.devices
            if (pool := pools.get((given.driver, given.pool)))
            and given.device in pool.catalog.offers
        )
        return replace(allocation, devices=devices)
