"""Alibaba's GPU trace of 2023, played through the fold and `decide`, one pod at a time.

The protocol is that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023. Each GPU is a
shareable DRA device, and each pod's claim asks for so many thousandths of so many of them.
"""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.bare_engine import BareEngine
from reckon.events import devices as dra
from reckon.events.decisions import Placed
from reckon.events.observations import Gone, NodeSeen, Observation, PodSeen
from reckon.events.settings import Settings, Strategy
from reckon.events.values import Labels, Resources

MIB = 2**20
DEMAND = 1.3
_DRIVER, _SHARE = "gpu.example.com", "share"


class Machine(NamedTuple):
    cpu: int
    memory: int
    gpus: int


class Request(NamedTuple):
    cpu: int
    memory: int
    gpus: int
    share: int  # Of each, in thousandths.

    @property
    def demand(self) -> int:
        return self.gpus * self.share


class Trace(NamedTuple):
    machines: list[Machine]
    requests: list[Request]

    @property
    def capacity(self) -> int:
        return 1_000 * sum(each.gpus for each in self.machines)


class Outcome(NamedTuple):
    allocated: float  # Percent of all GPUs.
    large_placed: float  # Percent of the pods that ask for more than one.


def read(folder: Path, name: str) -> Trace:
    def table(file: str, *columns: str) -> Iterator[list[int]]:
        with (folder / file).open(newline="") as text:
            for row in sorted(csv.DictReader(text), key=lambda row: next(iter(row.values()))):
                if row.get("gpu_spec"):
                    raise ValueError(f"{file} names GPU models, which this harness would ignore")
                cpu, memory, *rest = (int(row[c]) for c in ("cpu_milli", "memory_mib", *columns))
                yield [cpu, memory * MIB, *rest]

    machines = table("openb_node_list_gpu_node.csv", "gpu")
    requests = table(f"openb_pod_list_{name}.csv", "num_gpu", "gpu_milli")
    return Trace([Machine(*each) for each in machines], [Request(*each) for each in requests])


def fill(trace: Trace, strategy: Strategy, seed: int) -> Outcome:
    """Nothing departs. What is allocated once 130% of the GPUs have been asked for."""
    rng = random.Random(seed)
    requests, target = rng.sample(trace.requests, len(trace.requests)), DEMAND * trace.capacity
    asked = sum(each.demand for each in requests)
    while asked > target:
        asked -= requests.pop().demand
    while asked + (more := rng.choice(trace.requests)).share <= target:
        requests.append(more)
        asked += more.demand
    site = _Site(trace, strategy, rng)
    placed = [site.offer(f"pod-{number}", each) for number, each in enumerate(requests)]
    return Outcome(100 * site.allocated() / trace.capacity, _large_placed(requests, placed))


def churn(trace: Trace, strategy: Strategy, seed: int, load: float) -> Outcome:
    """Pods are drawn at random, and stay for exponential times that would keep `load` of the GPUs
    in use. The means over the last two of four mean stays."""
    rng = random.Random(seed)
    stay = load * trace.capacity * len(trace.requests) / sum(r.demand for r in trace.requests)
    requests = rng.choices(trace.requests, k=round(4 * stay))
    site, ending = _Site(trace, strategy, rng), defaultdict[int, list[str]](list)
    placed, samples, half = [], [], len(requests) // 2
    for number, request in enumerate(requests):
        name, end = f"pod-{number}", number + 1 + int(rng.expovariate(1 / stay))
        for leaver in ending.pop(number, ()):
            site.remove(leaver)
        placed.append(site.offer(name, request))
        if placed[-1]:
            ending[end].append(name)
        if number >= half and number % (1 + half // 100) == 0:
            samples.append(100 * site.allocated() / trace.capacity)
    return Outcome(sum(samples) / len(samples), _large_placed(requests[half:], placed[half:]))


def _large_placed(requests: list[Request], placed: list[bool]) -> float:
    large = [was for each, was in zip(requests, placed, strict=True) if each.gpus > 1]
    return 100 * sum(large) / len(large) if large else 100


class _Site:
    """Stands in for the cluster, and keeps its own books of what the decisions take."""

    def __init__(self, trace: Trace, strategy: Strategy, rng: random.Random) -> None:
        self._engine = BareEngine(Settings(placement=strategy))
        self._news: list[Observation] = [dra.DeviceClassSeen("class", "gpu")]
        self._free: dict[tuple[str, str], int] = {}
        self._taken: dict[str, dict[tuple[str, str], int]] = {}
        for number, machine in enumerate(rng.sample(trace.machines, len(trace.machines))):
            self._add(f"node-{number:04}", machine)

    def offer(self, name: str, request: Request) -> bool:
        """A pod that finds no room at once is deleted."""
        asked = Resources({"cpu": request.cpu, "memory": request.memory, "pods": 1})
        asked = Resources({resource: amount for resource, amount in asked.items() if amount})
        claims = [_claim(name, request)] if request.gpus else []
        named = tuple(dra.PodClaim("gpu", dra.ClaimSource.NAMED, name) for _ in claims)
        pod = PodSeen(name, "bench", name, 0, "reckon", asked, claims=named)
        decisions, _ = self._engine.run([*self._news, *claims, pod])
        self._news = []
        placed = next((each for each in decisions if isinstance(each, Placed)), None)
        if placed is None:
            self.remove(name)
            return False
        (placement,) = placed.placements
        taken = {(placement.node, "cpu"): request.cpu, (placement.node, "memory"): request.memory}
        for grant, claim in zip(placement.claims, claims, strict=True):
            taken |= {(d.pool, d.device): request.share for d in grant.allocation.devices}
            users = (dra.Consumer(name, name),)
            self._news.append(replace(claim, allocation=grant.allocation, reserved_for=users))
        if len(taken) != 2 + request.gpus or any(node != placement.node for node, _ in taken):
            raise RuntimeError(f"{name} did not get {request.gpus} of its node's GPUs")
        self._book(taken, 1)
        self._taken[name] = taken
        self._news.append(replace(pod, node=placement.node))
        return True

    def remove(self, name: str) -> None:
        self._book(self._taken.pop(name, {}), -1)
        self._news += Gone(name), Gone(f"claim-{name}")

    def allocated(self) -> int:
        return sum(1_000 - n for (_, part), n in self._free.items() if part.startswith("gpu"))

    def _book(self, taken: dict[tuple[str, str], int], sign: int) -> None:
        for (node, part), amount in taken.items():
            self._free[node, part] -= sign * amount
            if self._free[node, part] < 0:
                raise RuntimeError(f"more {part} of {node} is given out than there is")

    def _add(self, name: str, machine: Machine) -> None:
        whole = (dra.Capacity(_SHARE, "1000"),)
        gpus = tuple(dra.Device(f"gpu-{n}", (), whole, shareable=True) for n in range(machine.gpus))
        offered = Resources({"cpu": machine.cpu, "memory": machine.memory, "pods": 1_000})
        self._news += (
            NodeSeen(name, name, Labels(), offered),
            dra.SliceSeen(f"of-{name}", name, _DRIVER, name, reach=dra.Reach(name), devices=gpus),
        )
        self._free |= {(name, "cpu"): machine.cpu, (name, "memory"): machine.memory}
        self._free |= {(name, each.name): 1_000 for each in gpus}


def _claim(name: str, request: Request) -> dra.ClaimSeen:
    share = (dra.Amount(_SHARE, str(request.share)),)
    way = dra.Alternative("gpu", "gpu", request.gpus, capacities=share)
    spec = dra.ClaimSpec((dra.DeviceRequest("gpu", (way,)),))
    return dra.ClaimSeen(f"claim-{name}", "bench", name, spec)
