"""What each share queue deserves: as it states, or the cluster divided by weight and demand."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import msgspec

from reckon.events.settings import Division
from reckon.events.vgpu import MEMORY_RESOURCE
from reckon.projections.quota.accounts import UNLIMITED, Account, AccountId, Key
from reckon.projections.quota.device_demand import DeviceDemand, Party
from reckon.projections.quota.ledger import Ledger, kept_below, unflavored
from reckon.projections.quota.prices import CLASS_PREFIX, class_of, device_resource
from reckon.projections.quota.queues import ROOT, Queues

_Demand = Mapping[Party, Counter[str]]


class Stake(msgspec.Struct, frozen=True, gc=False):
    weight: int
    least: int
    most: int


def split(whole: int, stakes: list[Stake]) -> list[int]:
    """In proportion to weight, as far as each one's bounds allow. Parts are rounded up, so that
    five devices between two queues leave none idle."""
    parts: dict[int, int] = {}
    while rest := [index for index in range(len(stakes)) if index not in parts]:
        left = max(0, whole - sum(parts.values()))
        weights = sum(stakes[index].weight for index in rest) or 1
        fair = {index: -(-left * stakes[index].weight // weights) for index in rest}
        sated = {i: stakes[i].most for i in rest if stakes[i].most < fair[i]}
        raised = {i: stakes[i].least for i in rest if stakes[i].least > fair[i]}
        # Whichever side moves more in all stays at its bounds, however the rest is split.
        returned = sum(fair[i] - part for i, part in sated.items())
        taken = sum(part - fair[i] for i, part in raised.items())
        parts |= (sated if returned >= taken else raised) or fair
    return [parts[index] for index in range(len(stakes))]


class Shares:
    def __init__(self, queues: Queues, ledger: Ledger) -> None:
        self._queues = queues
        self._ledger = ledger
        self.wanted: dict[AccountId, Counter[str]] = {}  # Running, waiting and promised.
        self.outside: Counter[str] = Counter()  # What pods in no share queue take.
        self.device_demand = DeviceDemand()
        self.classes: list[str] = []  # Those whose devices are worth counting,
        self.devices: Mapping[str, int] = {}  # and their last recorded count.
        self.whole: dict[str, int] = {}  # What share queues can have of each resource.
        # The shares that are smaller than their queues want, because others want the same.
        self.caps: dict[AccountId, dict[Key, int]] = {}
        # Those of a hub and its members. They have one `wanted` and one `outside`; the hub divides.
        self.peers = [self]

    def divide(self, division: Division, allocatable: Mapping[str, int]) -> bool:
        """Returns whether any queue's limits have changed."""
        root = self._ledger[ROOT]
        before, demand, devices = self._limits(root), *self._of_all_peers()
        self.whole = {name: max(0, n - self.outside[name]) for name, n in allocatable.items()}
        self.whole |= _whole_devices(devices, demand)
        self.classes = sorted({*devices, *self._classes_at_stake(division, demand)})
        self.caps, divided = {}, self._divided() if division is Division.BY_WEIGHT else set()
        for account in root.subtree():
            queue = self._queues.share(account.id.name)
            stated = queue.deserved if queue and division is not Division.NONE else {}
            account.quota = unflavored({k: n for k, n in stated.items() if k not in divided})
        self._set_guarantees_aside(root)
        for resource in sorted(divided) if len(self.wanted) > 1 else ():
            self._divide(root, ("", resource), self.whole[resource], demand, contested=False)
        for peer in self.peers[1:]:
            peer.whole, peer.classes, peer.caps = self.whole, self.classes, self.caps
        return self._limits(root) != before

    def _of_all_peers(self) -> tuple[_Demand, Mapping[str, int]]:
        """The devices that are wanted, and those that there are."""
        if len(self.peers) == 1:
            return self.device_demand.totals, self.devices
        demand, devices = defaultdict[Party, Counter[str]](Counter), Counter[str]()
        for peer in self.peers:
            if peer.devices:
                devices.update(peer.devices)
            for party, wanted in peer.device_demand.totals.items():
                demand[party].update(wanted)
        return demand, devices

    def _classes_at_stake(self, division: Division, totals: _Demand) -> list[str]:
        """Those that are guaranteed to a queue, or that weights must divide among several."""
        resources = [name for queue in self._queues.shares.all() for name in queue.guarantee]
        if division is Division.BY_WEIGHT:
            rivals = Counter(name for party in totals if party for name in totals[party])
            resources += (name for name, queues in rivals.items() if queues > 1)
        return [class_of(name) for name in resources if name.startswith(CLASS_PREFIX)]

    def _divided(self) -> set[str]:
        """What weights divide: all that is counted, but for devices that queues state shares of."""
        stated = (name for queue in self._queues.shares.all() for name in queue.deserved)
        return self.whole.keys() - filter(class_of, stated)

    def _limits(self, root: Account) -> object:
        return self.caps, root.cap

    def _set_guarantees_aside(self, root: Account) -> None:
        queue, below = self._queues.share(ROOT.name), kept_below(root)
        assert queue is not None
        most = unflavored(queue.capability)
        for key in below:
            if key[1] in self.whole:
                most[key] = min(most.get(key, UNLIMITED), self.whole[key[1]])
        root.cap = {key: n - below[key] for key, n in most.items()}

    def _divide(
        self, parent: Account, key: Key, whole: int, demand: _Demand, contested: bool
    ) -> None:
        stakes = [self._stake(child, key, demand) for child in parent.children]
        contested |= sum(stake.most > 0 for stake in stakes) > 1
        for child, stake, part in zip(parent.children, stakes, split(whole, stakes), strict=True):
            if stake.most:
                child.quota[key] = part
            if contested and part < stake.most and not child.children:
                self.caps.setdefault(child.id, {})[key] = part
            if child.children:
                self._divide(child, key, part, demand, contested)

    def _stake(self, account: Account, key: Key, demand: _Demand) -> Stake:
        queue, resource, wanted = self._queues.share(account.id.name), key[1], 0
        for child in account.children:
            wanted += self._stake(child, key, demand).most
        if account.id in self._ledger.problems:  # What waits in it cannot run.
            wanted += account.claimed(key) - sum(child.claimed(key) for child in account.children)
        elif own := self.wanted.get(account.id):
            devices = demand.get(account.id)
            both = own[resource], devices[resource] if devices else 0
            # Of vGPU memory, requests have the fixed amounts and claims the percentages.
            wanted += sum(both) if resource == MEMORY_RESOURCE else max(both)
        least = queue.guarantee.get(resource, 0) if queue else 0
        most = min(wanted, queue.capability.get(resource, UNLIMITED)) if queue else wanted
        return Stake(account.weight_milli, least, max(least, most))


def _whole_devices(counts: Mapping[str, int], demand: _Demand) -> dict[str, int]:
    outside = demand.get(None, Counter())
    counted = {device_resource(name): n for name, n in counts.items() if n}
    return {resource: max(0, n - outside[resource]) for resource, n in counted.items()}
