"""Where a workload's pods have failed to start, so that the next ones go elsewhere.

A pod fails to start if it ends as failed without having run, or is given up on after being stuck
while others of its gang ran. Each failure counts against its node and its own devices.

| Failures there   | The workload                                  |
|------------------|-----------------------------------------------|
| One              | prefers other nodes                           |
| `avoid_after`    | waits rather than go there, for `avoid_for_ms` |

A node is not avoided while one device explains all its failures. Only the workload that suffered
avoids anything: the fault may be its own, and one user's typo must not close a node to the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from reckon.events.values import Value
from reckon.projections.demand import Candidate
from reckon.projections.devices.catalog import DeviceKey
from reckon.projections.workloads import BOUND, RUNNING, Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

STUCK_MS = 300_000  # A pod that is given up on sooner may only have been pulling its image.
PROBATION_MS = 3_600_000  # After it is no longer avoided, one more failure is enough for so long.
MOST_WORKLOADS, MOST_SUSPECTS = 1_024, 128  # Beyond these, the oldest are forgotten.


class DeviceName(Value, frozen=True):
    driver: str
    pool: str
    device: str

    @property
    def key(self) -> DeviceKey:
        return self.driver, self.pool, self.device

    def __str__(self) -> str:
        return "/".join(self.key)


class Suspect(Value, frozen=True):
    """A node, or a device that was used on it, and how one workload has fared there."""

    lineage: str
    node: str
    device: DeviceName | None
    failures: int
    last_ms: int
    last_round: int  # Pods that one round placed fail together, which is no repetition.
    explained_by: tuple[DeviceName, ...] = ()  # Of a node: the devices that every failure had.


class Aversion(NamedTuple):
    doubted: frozenset[str]  # The nodes that it takes only if no others will do.
    nodes: frozenset[str]
    devices: frozenset[DeviceKey]
    changes_ms: int

    @property
    def avoided(self) -> tuple[frozenset[str], frozenset[DeviceKey]] | None:
        return (self.nodes, self.devices) if self.nodes or self.devices else None


class StartFailures:
    """By `lineage`, and not by workload, since that may go and come again with its pods."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.suspects: dict[str, dict[tuple[str, DeviceName | None], Suspect]] = {}
        self._aversions: dict[str, Aversion] = {}
        self._changes_ms: int | None = None

    def __iter__(self) -> Iterator[Suspect]:
        return (each for own in self.suspects.values() for each in own.values())

    def of(self, workload: Workload) -> list[Suspect]:
        return list(self.suspects.get(lineage(workload), {}).values())

    def aversion(self, workload: Workload) -> Aversion | None:
        return self._aversions.get(lineage(workload)) if self._aversions else None

    def avoided_until_ms(self, suspect: Suspect) -> int | None:
        """None unless it is avoided now."""
        now = self._cluster.now
        until_ms = suspect.last_ms + now.settings.avoid_for_ms
        guilty = suspect.failures >= now.settings.avoid_after and not suspect.explained_by
        return until_ms if guilty and now.time_ms < until_ms else None

    def steer(self, workload: Workload, candidate: Candidate) -> Candidate:
        if (aversion := self.aversion(workload)) is None:
            return candidate
        shape, need = candidate.shape._replace(avoided=aversion.nodes), candidate.need
        if need and aversion.devices:
            need = replace(need, avoided=aversion.devices, shape=(need.shape, aversion.devices))
            shape = shape._replace(devices=need.shape)
        return candidate._replace(shape=shape, need=need, doubted=aversion.doubted)

    def failed(self, workload: Workload, pod: Pod) -> None:
        seen, now = pod.seen, self._cluster.now
        comes_again = seen.controller or seen.membership.group
        if not (now.settings.avoid_for_ms and comes_again and seen.node and pod.decision):
            return
        key, devices = lineage(workload), tuple(self._own_devices(pod))
        own = self.suspects[key] = self.suspects.pop(key, {})
        for device in (*devices, None):
            blank = Suspect(key, seen.node, device, 0, 0, 0, () if device else devices)
            old = own.pop((seen.node, device), blank)
            own[seen.node, device] = replace(
                old,
                failures=old.failures + (old.last_round != pod.decision.round),
                last_ms=now.time_ms,
                last_round=pod.decision.round,
                explained_by=tuple(each for each in old.explained_by if each in devices),
            )
        while len(own) > MOST_SUSPECTS:
            del own[next(iter(own))]
        oldest = [next(iter(self.suspects))] if len(self.suspects) > MOST_WORKLOADS else []
        for each in oldest:
            self.suspects[each] = {}
        self._review([key, *oldest])

    def given_up(self, workload: Workload, pods: Iterable[Pod]) -> None:
        """They were bound, and are to go. If nobody of a gang runs, its nodes are not to blame."""
        for pod in pods if workload.stages[RUNNING] else ():
            if self._cluster.now.time_ms - pod.seen.bound_ms >= STUCK_MS:
                self.failed(workload, pod)

    def evicting(self, workload: Workload, uids: Iterable[str]) -> None:
        pods = map(workload.members.get, uids) if workload.stages[BOUND] else ()
        self.given_up(workload, [pod for pod in pods if pod and pod.stage is BOUND])

    def follow_time(self) -> None:
        now_ms = self._cluster.now.time_ms
        if self._changes_ms is not None and self._changes_ms <= now_ms:
            self._review([key for key, a in self._aversions.items() if a.changes_ms <= now_ms])

    def reconsider(self) -> None:
        self._review(list(self.suspects))

    def _own_devices(self, pod: Pod) -> Iterator[DeviceName]:
        """One that it shares with pods that did start is not the cause."""
        for claim in self._cluster.books.devices.reserved_for(pod.seen.uid):
            if claim.allocation and len(claim.reserved_for) == 1:
                yield from (
                    DeviceName(d.driver, d.pool, d.device) for d in claim.allocation.devices
                )

    def _review(self, keys: list[str]) -> None:
        cluster = self._cluster
        for key in keys:
            old, new = self._aversions.pop(key, None), self._judge(key)
            if new:
                self._aversions[key] = new
                if new.avoided:
                    cluster.agenda.set_alarm(new.changes_ms, key)
            if (old and old.avoided) == (new and new.avoided):
                continue
            if key in cluster.workloads:
                cluster.agenda.touch(key)
            else:
                cluster.touch_waiting()
        self._changes_ms = min((each.changes_ms for each in self._aversions.values()), default=None)

    def _judge(self, key: str) -> Aversion | None:
        """Forgets what is too old."""
        now, avoid_for_ms = self._cluster.now, self._cluster.now.settings.avoid_for_ms
        kept_ms = avoid_for_ms and avoid_for_ms + PROBATION_MS
        own = {p: s for p, s in self.suspects[key].items() if now.time_ms < s.last_ms + kept_ms}
        if not own:
            del self.suspects[key]
            return None
        self.suspects[key] = own
        avoided = [each for each in own.values() if self.avoided_until_ms(each)]
        return Aversion(
            doubted=frozenset(each.node for each in own.values()),
            nodes=frozenset(each.node for each in avoided if each.device is None),
            devices=frozenset(each.device.key for each in avoided if each.device),
            changes_ms=min(self.avoided_until_ms(s) or s.last_ms + kept_ms for s in own.values()),
        )


def lineage(workload: Workload) -> str:
    """What it has in common with its successors: its group's name or, for a pod that is on its
    own, with or without a ticket, its controller."""
    pod = None if workload.group else next(iter(workload.members.values()), None)
    if pod and (seen := pod.seen).controller:
        has_own_ticket = seen.queued and seen.queued.ticket and not seen.queued.group
        if has_own_ticket or not seen.membership.group:
            return seen.controller.uid
    return workload.key
