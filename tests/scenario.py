"""Given these objects, this happens: the real connector and scheduler on the simulated cluster."""

import os

from reckon.audit.verification import verify
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.world import World
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from reckon.simulation import in_force, simulate
from tests.federation.troubles import HUB, Troubles
from tests.simulated.scenes import manifest, meta, priority_class, sim, workload

__all__ = [
    "HUB",
    "gang",
    "group",
    "meta",
    "node",
    "play",
    "pod",
    "priority_class",
    "sim",
    "workload",
]

GPU = "nvidia.com/gpu"
GROUP_NAME = "scheduling.k8s.io/group-name"


def node(name, gpus=0, cpu=64, labels=None, allocatable=None, **spec):
    offered = {"cpu": cpu, "memory": "256Gi"} | ({GPU: gpus} if gpus else {}) | (allocatable or {})
    body = manifest("v1", "Node", name, spec=spec, status={"allocatable": offered})
    return meta(body, labels=labels or {})


def pod(name, gpus=0, cpu=1, group=None, role=None, **spec):
    limits = {"cpu": cpu} | ({GPU: gpus} if gpus else {})
    container = {"name": "main", "image": "busybox", "resources": {"limits": limits}}
    spec = {"schedulerName": "reckon", "restartPolicy": "Never", "containers": [container]} | spec
    annotations = {GROUP_NAME: group, "volcano.sh/task-spec": role}
    return meta(manifest("v1", "Pod", name, spec=spec), annotations=annotations)


def group(name, minimum, **spec):
    spec = {"minMember": minimum} | spec
    return manifest("scheduling.volcano.sh/v1beta1", "PodGroup", name, spec=spec)


def gang(name, size, minimum=None, spec=None, script=None, **each):
    """A PodGroup and its pods, `<name>-0` and so on. `script` has `sim` annotations for all."""
    members = [pod(f"{name}-{index}", group=name, **each) for index in range(size)]
    bodies = [group(name, size if minimum is None else minimum, **spec or {}), *members]
    return [sim(body, **_fitting(body, script or {})) for body in bodies]


def _fitting(body, script):
    return script if body["kind"] == "Pod" else {k: script[k] for k in script.keys() & {"at"}}


def within(member, *objects):
    """They live in that member cluster, and may come in lists."""
    return [sim(body, cluster=member) for body in _flat(objects)]


def _flat(objects):
    return [body for each in objects for body in (each if isinstance(each, list) else [each])]


class Run(Troubles):
    def __init__(self, bodies, settings, webhooks=True):
        super().__init__(World([Document.of(body) for body in bodies], settings, webhooks))
        self.store = SqliteStore(None, writable=True)
        self.settings = settings

    def until(self, duration):
        """Go on, with a newly started scheduler, and check the whole log."""
        until_ms = parse_duration(duration)
        if self.troubled:
            self.state = self.live(self.store, in_force(self.world, self.settings), until_ms)
        else:
            self.state = simulate(self.world, self.store, self.settings, until_ms)
        assert verify(self.store).problem == ""
        if "RECKON_RESTORES" in os.environ:
            from tests.snapshots.exactness import check_restores

            check_restores(self.store)
        return self

    def all(self, kind, cluster=HUB):
        found = (obj for obj in self.site(cluster).objects() if obj["kind"] == kind)
        return {obj["metadata"]["name"]: obj for obj in found}

    @property
    def nodes(self):
        """The node of each pod that is bound."""
        specs = {name: found["spec"] for name, found in self.all("Pod").items()}
        return {name: spec["nodeName"] for name, spec in specs.items() if "nodeName" in spec}

    def running(self):
        """The names of the pods that run in each cluster that has any."""
        pods = {name: self.all("Pod", name) for name in (HUB, *self.world.members)}
        running = {
            cluster: [name for name, pod in own.items() if pod["status"]["phase"] == "Running"]
            for cluster, own in pods.items()
        }
        return {cluster: names for cluster, names in running.items() if names}

    def condition(self, pod_name):
        conditions = self.all("Pod")[pod_name]["status"].get("conditions", ())
        return next((each for each in conditions if each["type"] == "PodScheduled"), None)

    def why(self, pod_name):
        return self.condition(pod_name)["message"]

    def status(self, group_name):
        return self.all("PodGroup")[group_name]["status"]

    def events(self, pod_name):
        events = self.all("Event").values()
        return [each for each in events if each["involvedObject"]["name"] == pod_name]

    def decisions(self, kind):
        """Those of one kind, each with its time in seconds from the start."""
        replay, found = Replay(self.store), []
        for recorded in replay.rounds():
            replay.fold(recorded)
            second = (recorded.round.time_ms - self.world.start_ms) / 1000
            found += [(second, each) for each in recorded.decisions if isinstance(each, kind)]
        return found


def stage(*objects, webhooks=True, **settings):
    """Objects may come in lists. `settings` are fields of `Settings`. Nothing has run yet."""
    return Run(_flat(objects), Settings(**settings), webhooks)


def play(*objects, until="30d", webhooks=True, **settings):
    return stage(*objects, webhooks=webhooks, **settings).until(until)
