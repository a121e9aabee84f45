"""What the running service keeps follows the live objects, however many have come and gone."""

import asyncio
import gc
from collections import Counter, deque
from enum import Enum
from types import FunctionType, ModuleType

import pytest

from reckon.events.decisions import Evicted, Placed, QuotaGranted
from reckon.events.settings import Settings, Shares
from reckon.service import Service
from reckon.simulation import serving_all
from tests.devices.scene import way
from tests.dra import objects as dra
from tests.jobs import objects as jobs
from tests.neighbours.objects import HOST, apart, term
from tests.quota.objects import flavor, team
from tests.scenario import Run, gang, manifest, meta, node, pod, priority_class, sim
from tests.volumes import objects as volumes

WAVES, WAVE_S = 6, 3_600
SETTINGS = serving_all(Settings(shares=Shares(preempt_by_priority=True), webhooks=True))
# Each cache is given a limit that the first waves reach.
LIMITS = {
    "reckon.connectors.watching.mirror.REMEMBERED_DELETIONS": 5,
    "reckon.engine.memo.KEPT_COLUMNS": 5,
    "reckon.engine.devices.memo.KEPT_ENTRIES": 0,
    "reckon.engine.devices.cel.selectors.KEPT_SELECTORS": 1,
    "reckon.engine.devices.cel.selectors.KEPT_VERDICTS": 1,
    "reckon.engine.memo.KEPT_TEXTS": 4,
    "reckon.projections.journal.KEPT": 1,
    "reckon.snapshots.taking.FEWEST_EVENTS": 10,
    "reckon.snapshots.taking.EVENTS_PER_OBJECT": 0,
}
# A deleted queue keeps its total, for `get usage`. The last 256 claims written are remembered.
MAY_GROW = {"Books.totals", "Claims._written"}
STANDING = [
    dra.device_class(),
    flavor(),
    *team("lq", {"cpu": 99, "memory": "1Ti"}),
    priority_class("high", 10),
    volumes.storage_class(),
]


def wave(number):
    """Every name, label, size and selector is new, and all of it goes again."""
    own, cpu = f"w{number}", f"{1_000 + number}m"
    host, published = dra.machine(own, 2, cpu=8)
    selector = f'device.driver != "{own}"'
    early = [
        meta(host, labels={HOST: own, "zone": own}),
        published,
        node(f"{own}-tainted", taints=[{"key": own, "effect": "NoSchedule"}]),
        manifest("scheduling.volcano.sh/v1beta1", "Queue", own, spec={"weight": 1}),
        *gang(f"{own}-gang", 2, spec={"queue": own}, cpu=cpu),
        meta(pod(f"{own}-shy", cpu=cpu, **apart(term(own, HOST))), labels={"app": own, own: "x"}),
        pod(f"{own}-choosy", cpu=cpu, nodeSelector={own: "nowhere"}),
        pod(f"{own}-odd", containers=[{"name": "c", "resources": {"limits": {f"a.b/{own}": 1}}}]),
        dra.template(own, way(1, selector)),
        dra.user(f"{own}-dra", template=own, cpu=cpu),
        volumes.claim(own),
        pod(f"{own}-disk", cpu=cpu, volumes=volumes.mounts(own)),
        jobs.job(f"{own}-job", 1, run="1m"),
    ]
    late = gang(f"{own}-urgent", 1, spec={"queue": own, "priorityClassName": "high"}, cpu=4)
    for start_s, bodies in (1, early), (600, late):
        for body in bodies:
            end_s = 1_200 if body["kind"] in ("Pod", "Job") else 1_500
            at, delete_at = (f"{number * WAVE_S + each}s" for each in (start_s, end_s))
            yield sim(body, at=at, delete_at=delete_at)


def retained(roots, foreign):
    """How many items the collections within reach hold, by the attribute that leads to them."""
    sizes, met, todo = Counter(), set(map(id, foreign)), deque((each, "") for each in roots)
    while todo:
        value, where = todo.popleft()
        if id(value) in met or isinstance(value, type | ModuleType | FunctionType | Enum):
            continue
        met.add(id(value))
        cls = type(value)
        if cls.__module__.startswith("reckon.connectors.simulated"):
            continue
        if isinstance(value, dict | set | list | deque):
            sizes[where] += len(value)
        elif cls.__module__.startswith("reckon.") and not isinstance(value, tuple):
            names = [*getattr(value, "__dict__", ()), *getattr(cls, "__slots__", ())]
            todo += ((getattr(value, name), f"{cls.__name__}.{name}") for name in names)
            continue
        todo += ((each, where) for each in gc.get_referents(value))
    return sizes


@pytest.mark.slow
def test_nothing_grows_with_history(monkeypatch):
    for name, limit in LIMITS.items():
        monkeypatch.setattr(name, limit)
    run = Run([*STANDING, *(body for n in range(WAVES) for body in wave(n))], SETTINGS)
    world, samples = run.world, []

    async def sample():
        service = Service(world.client, world.clock, run.store, SETTINGS)
        running = asyncio.create_task(service.run())
        foreign = run.store, asyncio.get_running_loop()
        for _ in range(WAVES):
            await world.clock.sleep(1_000 * WAVE_S)
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            samples.append(retained([service, *tasks], foreign))
            samples[-1]["tasks"] = len(tasks)
        running.cancel()

    world.run(sample)
    decided = Counter(type(each) for _, each in run.decisions(Placed | QuotaGranted | Evicted))
    assert min(decided[Placed] // 5, decided[QuotaGranted], decided[Evicted]) >= WAVES
    reached = {where.partition(".")[0] for where in samples[-1]}
    assert reached >= {"Mirror", "Applier", "Past", "Census", "ClusterMemo"}
    early, late = samples[WAVES // 3 : 2 * WAVES // 3], samples[2 * WAVES // 3 :]
    grown = {
        where: [each[where] for each in samples]
        for where in samples[-1].keys() - MAY_GROW
        if min(each[where] for each in late) > max(each[where] for each in early)
    }
    assert grown == {}
