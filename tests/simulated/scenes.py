"""Manifests in a few words, and a world whose scheduler binds every pod to one node."""

import asyncio
from contextlib import suppress

from reckon.connectors import kinds
from reckon.connectors.client import ApiError
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.world import World
from tests.lab import objects

FINALIZER = "resource.kubernetes.io/delete-protection"


def sim(body, **script):
    """The manifest with `reckon.dev/sim-*` annotations: `sim(pod, delete_at="1h")`."""
    added = {f"reckon.dev/sim-{name.replace('_', '-')}": text for name, text in script.items()}
    return meta(body, annotations=body["metadata"].get("annotations", {}) | added)


def meta(body, **fields):
    return body | {"metadata": body["metadata"] | fields}


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def node(name="n", **allocatable):
    return manifest("v1", "Node", name, status={"allocatable": allocatable or {"cpu": 8}})


def pod(name="p", resources=None, **spec):
    container = {"name": "main", "image": "busybox", "resources": resources or {}}
    return manifest("v1", "Pod", name, spec={"containers": [container]} | spec)


def workload(kind, template=None, name="w", **spec):
    template = meta(template or pod(), name=None, labels={"app": name})
    spec["template"] = {"metadata": template["metadata"], "spec": template["spec"]}
    if kind != "Job":
        spec.setdefault("selector", {"matchLabels": {"app": name}})
    return manifest("batch/v1" if kind == "Job" else "apps/v1", kind, name, spec=spec)


def priority_class(name, value, **fields):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def owned(body, kind, name, uid=None):
    api_version = {"Job": "batch/v1", "Pod": "v1"}.get(kind, "apps/v1")
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid}
    return meta(body, ownerReferences=[owner | {"controller": True}])


def allocation(device="gpu-0", **fields):
    result = {"request": "gpu", "driver": objects.DRIVER, "pool": "n", "device": device}
    return {"devices": {"results": [result | fields]}}


def consumer(name, uid=None):
    return {"resource": "pods", "name": name, "uid": uid}


class Scene:
    def __init__(self, *bodies):
        self.world = World([Document.of(body) for body in bodies])
        self.client = self.world.client

    def run(self, until="30d"):
        self.world.run(self._schedule, parse_duration(until))
        return self

    def do(self, request):
        """Make one request of the server, with no time passing."""
        answers = []

        async def main():
            answers.append(await request)

        self.world.run(main, self.world.clock.now_ms() - self.world.start_ms)
        return answers[0]

    @property
    def elapsed_s(self):
        return (self.world.clock.now_ms() - self.world.start_ms) / 1000

    def all(self, kind):
        return [obj for obj in self.world.objects() if obj["kind"] == kind]

    def names(self, kind):
        return [obj["metadata"]["name"] for obj in self.all(kind)]

    def one(self, kind):
        [found] = self.all(kind)
        return found

    def phases(self):
        return sorted(found["status"]["phase"] for found in self.all("Pod"))

    async def _schedule(self):
        listing = await self.client.list(kinds.POD)
        await asyncio.gather(self._follow(listing.version), *map(self._bind, listing.items))

    async def _follow(self, version):
        async for change in self.client.watch(kinds.POD, version):
            await self._bind(change.object)

    async def _bind(self, found):
        if "nodeName" not in found["spec"]:
            with suppress(ApiError):
                where = found["metadata"]["namespace"], found["metadata"]["name"]
                await self.client.bind(*where, {"target": {"name": "n"}})
