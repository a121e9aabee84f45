"""The request mix: what the pods that use devices have lately asked for.

A pod is counted when it takes room on a node, whoever put it there. The counts are blended into
`learned` only now and then, so that what the engine works out from it lasts.
"""

from collections.abc import Iterator

from reckon.events.devices import Allocation, to_nanos
from reckon.events.observations import PodSeen
from reckon.events.values import Value
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import WHOLE
from reckon.projections.devices.portions import portion
from reckon.projections.devices.vgpu import held_claim
from reckon.projections.nodes import Nodes

LESSON = 2_048  # Pods. The first lessons are shorter: they end at 1, 2, 4 pods and so on.
KEPT_EIGHTHS = 5  # Of what was learned before, at each whole lesson: a half-life of 3,000 pods.
MOST_HABITS = 256
POD = 64  # The weight of one, which leaves room to fade.


class Habit(Value, frozen=True, order=True):
    """A pod's request for its scarcest kind of device, and the CPU and memory that go with it."""

    kind: str  # An extended resource, or a DRA driver.
    count: int
    portion: int  # Of each device, in thousandths.
    cpu: int
    memory: int


class Weighed(Value, frozen=True):
    habit: Habit
    weight: int


class Learned(Value, frozen=True):
    habits: tuple[Weighed, ...] = ()  # The heaviest first.


class Mix:
    def __init__(self, nodes: Nodes, devices: Devices) -> None:
        self._nodes, self._devices = nodes, devices
        self.pods = 0
        self.recent: dict[Habit, int] = {}  # Pods, since the last lesson.
        self.learned = Learned()

    def count(self, pod: PodSeen, node: str) -> None:
        requests = pod.requests
        asked = {name: (requests[name], WHOLE) for name in requests if "/" in name}
        if pod.vgpu:  # Its extended resources are only another name for its shares.
            asked = self._allocated(pod)
        elif pod.claims or pod.uid in self._devices.grants_by_pod:
            asked = {name: n for name, n in asked.items() if self._supply(name, node)}
            asked |= self._allocated(pod)
        if not asked:
            return
        kind = self._scarcest(asked, node) if len(asked) > 1 else next(iter(asked))
        habit = Habit(kind, *asked[kind], requests.get("cpu", 0), requests.get("memory", 0))
        self.recent[habit] = self.recent.get(habit, 0) + 1
        self.pods += 1
        if self.pods % LESSON == 0 or (self.pods < LESSON and self.pods.bit_count() == 1):
            self._learn()

    def _learn(self) -> None:
        eighths = KEPT_EIGHTHS if self.pods > LESSON else 8
        weights = {each.habit: each.weight * eighths // 8 for each in self.learned.habits}
        for habit, pods in self.recent.items():
            weights[habit] = weights.get(habit, 0) + POD * pods
        heaviest = sorted((-weight, habit) for habit, weight in weights.items() if weight)
        self.learned = Learned(tuple(Weighed(habit, -n) for n, habit in heaviest[:MOST_HABITS]))
        self.recent = {}

    def _scarcest(self, asked: dict[str, tuple[int, int]], node: str) -> str:
        """The kind of which it takes the largest part of its node's: its GPUs, not its NIC."""

        def part(kind: str) -> tuple[int, str]:
            count, each = asked[kind]
            return count * each * WHOLE // max(self._supply(kind, node), 1), kind

        return max(asked, key=part)

    def _supply(self, kind: str, name: str) -> int:
        if "/" in kind:
            node = self._nodes.get(name)
            return node.allocatable(kind) if node else 0
        pools = (pool for pool in self._devices.inventory.local_pools(name) if pool.key[0] == kind)
        return sum(len(pool.catalog.banks or pool.catalog.local.get(name, ())) for pool in pools)

    def _allocated(self, pod: PodSeen) -> dict[str, tuple[int, int]]:
        """By driver, how many of its node's own devices it has, and their mean portion."""
        found: dict[str, list[int]] = {}
        for given in (each for held in self._allocations(pod) for each in held.devices):
            pool = self._devices.inventory.pools.get((given.driver, given.pool))
            offer = pool.catalog.offers.get(given.device) if pool else None
            if offer and offer.reach.node and not given.admin_access:
                charged = {each.name: to_nanos(each.value) for each in given.consumed}
                taken = portion(offer, charged) if given.share_id or offer.banks else WHOLE
                found.setdefault(given.driver, []).append(taken)
        return {driver: (len(each), sum(each) // len(each)) for driver, each in found.items()}

    def _allocations(self, pod: PodSeen) -> Iterator[Allocation]:
        """To join a claim that others have takes nothing."""
        if grants := self._devices.grants_by_pod.get(pod.uid):
            yield from (grant.allocation for grant in grants if not grant.preallocated)
            return
        named = (self._devices.claims.get((pod.namespace, each.claim)) for each in pod.claims)
        for claim in (*named, held_claim(pod)):
            if claim and claim.allocation and len(claim.reserved_for) <= 1:
                yield claim.allocation
