"""The change that `why` suggests, made to the simulated cluster, lets the workload run."""

import copy
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reckon.audit.moment import Moment, state_at
from reckon.audit.pending import waits
from reckon.audit.remedies import changes
from reckon.audit.remedies.experiment import Result
from reckon.audit.remedies.search import find_remedies
from reckon.connectors.simulated.api.served import SERVED
from reckon.events.decisions import Admitted, Placed, QuotaGranted
from reckon.events.reasons import amount
from reckon.events.settings import Settings
from reckon.simulation import simulate
from tests.properties.playing import EXHAUSTIVE, seeds
from tests.properties.stories import story
from tests.properties.trees import quota_tree, share_tree
from tests.scenario import Run

SETTLED_MS = 3_600_000
# Of kinds that share a name, the first is the one in these stories.
KINDS = {k.name: k for k in reversed(SERVED) if "volcano" not in k.key or k.name != "Job"}
QUEUES = {"queue": "Queue", "clusterqueue": "ClusterQueue", "localqueue": "LocalQueue"}
STORIES = {
    "plain": lambda rng: (story(rng), Settings()),
    "shares": lambda rng: share_tree(rng, finite=False),
    "quotas": lambda rng: quota_tree(rng, finite=False),
}


def endless(value):
    """Nothing ends by itself, so that nothing but the change can let a workload run."""
    if isinstance(value, dict):
        return {key: endless(each) for key, each in value.items() if key != "reckon.dev/sim-run"}
    return [endless(each) for each in value] if isinstance(value, list) else value


class Operator:
    """Does through the API what a remedy says, knowing nothing of how it was found."""

    def __init__(self, bodies, settings):
        self.run = Run([endless(body) for body in bodies], settings)
        simulate(self.run.world, self.run.store, settings, SETTLED_MS)
        self.client = self.run.world.client

    def starts_after(self, remedy_changes, workload, within_ms=600_000):
        async def make_all():
            for change in remedy_changes:
                await getattr(self, type(change).__name__)(change, workload)

        run = self.run
        before = len(run.decisions((Placed, QuotaGranted, Admitted)))
        run.world.run(make_all, SETTLED_MS + 600_000)  # Those who end are gone by then.
        simulate(
            run.world,
            run.store,
            run.settings,
            run.world.clock.now_ms() - run.world.start_ms + within_ms,
        )
        later = run.decisions((Placed, QuotaGranted, Admitted))[before:]
        return {type(each) for _, each in later if each.workload == workload.key}

    async def patch(self, kind, name, body):
        namespace = self.run.all(kind)[name]["metadata"].get("namespace", "")
        await self.client.patch(KINDS[kind], namespace, name, body)

    async def OpenQueue(self, change, _):
        kind = QUEUES[change.queue.kind]
        await self.patch(kind, change.queue.name, {"spec": {"stopPolicy": "None"}})

    async def RaiseQuota(self, change, _):
        kind, name = QUEUES[change.queue.kind], change.queue.name
        spec = copy.deepcopy(self.run.all(kind)[name]["spec"])
        if change.field == "capability":
            spec["capability"][change.resource] = change.to
        for flavor in (f for group in spec.get("resourceGroups", ()) for f in group["flavors"]):
            for quota in flavor["resources"]:
                if (flavor["name"], quota["name"]) == (change.flavor, change.resource):
                    quota[change.field] = change.to
        await self.patch(kind, name, {"spec": spec})

    async def AddNodes(self, change, _):
        model = self.run.all("Node")[change.like]
        slices = list(self.run.all("ResourceSlice").values())
        for name in (f"{change.like}-new-{index}" for index in range(change.count)):
            labels = model["metadata"].get("labels", {}) | {changes.HOSTNAME: name}
            spec = model["spec"] | {"unschedulable": False}
            node = model | {"metadata": {"name": name, "labels": labels}, "spec": spec}
            await self.client.create(KINDS["Node"], "", node)
            for each in (s for s in slices if s["spec"].get("nodeName") == change.like):
                pool = each["spec"]["pool"] | {"name": name}
                spec = each["spec"] | {"nodeName": name, "pool": pool}
                body = each | {"metadata": {"name": name}, "spec": spec}
                await self.client.create(KINDS["ResourceSlice"], "", body)

    async def Uncordon(self, change, _):
        for name in change.nodes:
            await self.patch("Node", name, {"spec": {"unschedulable": False}})

    async def Tolerate(self, change, workload):
        more = [{"key": t.key, "value": t.value, "effect": t.effect} for t in change.taints]
        for pod in workload.pending.values():
            had = self.run.all("Pod")[pod.seen.name]["spec"].get("tolerations", [])
            await self.patch("Pod", pod.seen.name, {"spec": {"tolerations": had + more}})

    async def EndWorkloads(self, change, _):
        """In these stories, all that belongs to `w1` is named `w1` or `w1-...`."""
        stems = {each.name.partition("-")[0] for each in change.workloads}
        for kind in ("Deployment", "ReplicaSet", "Job", "Pod", "PodGroup", "Workload"):
            for name, found in self.run.all(kind).items():
                if name.partition("-")[0] in stems and name in self.run.all(kind):
                    await self.client.delete(KINDS[kind], "default", name, found["metadata"]["uid"])


def lesser(change):
    """Each way of doing one notch less."""
    match change:
        case changes.RaiseQuota():
            units = change.units - change.step
            yield replace(change, to=amount(change.resource, units), units=units)
        case changes.AddNodes():
            yield replace(change, count=change.count - 1)
        case changes.EndWorkloads(names):
            yield from (
                replace(change, workloads=names[:i] + names[i + 1 :]) for i in range(len(names))
            )


def check(kind, seed):
    rng = random.Random(seed)
    bodies, settings = STORIES[kind](rng)
    state, tried = state_at(Operator(bodies, settings).run.store, Moment()), Counter()
    (cluster,) = state.clusters.values()
    waiting = [each for each in cluster.workloads.values() if waits(each)]
    for workload in rng.sample(waiting, min(len(waiting), 2 if EXHAUSTIVE else 1)):
        found = find_remedies(state, cluster, workload)
        assert not found.needless, f"{workload.key} could have started"
        tried["none"] += not found.remedies
        for remedy in found.remedies:
            said = f"{workload.key}: {remedy}"
            got = Operator(bodies, settings).starts_after(remedy.changes, workload)
            wanted = (
                {Placed} if remedy.result is Result.PLACED else {Placed, QuotaGranted, Admitted}
            )
            assert got & wanted, said
            assert remedy.minimal, said
            tried.update(type(each).__name__ for each in remedy.changes)
            index = rng.randrange(len(remedy.changes))
            if options := list(lesser(remedy.changes[index])):
                less = [*remedy.changes[:index], rng.choice(options), *remedy.changes[index + 1 :]]
                assert not Operator(bodies, settings).starts_after(less, workload, 10) & wanted, (
                    said
                )
    return tried


@pytest.mark.slow
@pytest.mark.parametrize("kind", STORIES)
def test_the_suggested_change_lets_it_run_and_one_less_does_not(kind):
    tried = sum((check(kind, seed) for seed in seeds(3)), Counter())
    assert tried.total() > tried["none"]
