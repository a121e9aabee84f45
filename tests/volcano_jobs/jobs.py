"""Volcano Jobs in a few words, and a run in which somebody meddles with them."""

import asyncio

from reckon.audit.verification import verify
from reckon.connectors.kinds import EVENT, POD
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.ssh_keys import stand_in_keys
from reckon.events.batch import BatchJobMoved
from reckon.events.settings import Settings
from reckon.service import Service
from tests.scenario import Run, node, sim
from tests.simulated.scenes import manifest

API = "batch.volcano.sh/v1alpha1"


def task(name="worker", replicas=2, cpu=1, script=None, pod=None, container=None, **fields):
    """`script` has its pods' `sim` annotations, and `pod` and `container` further fields."""
    main = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": cpu}}}
    spec = {"restartPolicy": "Never", "containers": [main | (container or {})]} | (pod or {})
    template = sim({"metadata": {}, "spec": spec}, **script or {})
    return {"name": name, "replicas": replicas, "template": template} | fields


def job(*tasks, name="j", **spec):
    return manifest(API, "Job", name, spec={"tasks": list(tasks) or [task()]} | spec)


def on(event, action, **fields):
    return {"exitCode" if isinstance(event, int) else "event": event, "action": action} | fields


def command(action, at, target="j"):
    reference = {"apiVersion": API, "kind": "Job", "name": target}
    name = f"{action.lower()}-{at}"
    body = manifest("bus.volcano.sh/v1alpha1", "Command", name, action=action, target=reference)
    return sim(body, at=at)


def deleting(name):
    async def delete(client):
        found = await client.get(POD, "default", name)
        await client.delete(POD, "default", name, found["metadata"]["uid"])

    return delete


def reporting(name, **status):
    return lambda client: client.patch(
        POD, "default", name, {"status": status}, subresource="status"
    )


class Mortal:
    """A client whose process dies when so many of its writes have landed, from 30 seconds on."""

    def __init__(self, world, writes):
        self._world, self.writes = world, writes

    def __getattr__(self, verb):
        send = getattr(self._world.client, verb)

        async def write(*arguments, **options):
            answer = await send(*arguments, **options)
            counts = self._world.clock.now_ms() >= self._world.start_ms + 30_000
            self.writes -= counts and arguments[0] != EVENT
            if not self.writes:
                for each in asyncio.all_tasks():
                    each.cancel()
                await asyncio.sleep(0)
            return answer

        return write if verb in ("create", "patch", "delete", "bind") else send


class Story(Run):
    """It has a node of 64 CPUs, unless it is given one. `deeds` are by the time of each."""

    def __init__(self, *bodies, deeds=None, webhooks=True, **settings):
        nodes = [] if any(body["kind"] == "Node" for body in bodies) else [node("n")]
        super().__init__([*nodes, *bodies], Settings(**settings), webhooks)
        self.client, self.new_keys = self.world.client, stand_in_keys
        self._deeds = [(parse_duration(at), deed) for at, deed in (deeds or {}).items()]

    def until(self, duration="1d"):
        world = self.world
        service = Service(
            self.client, world.clock, self.store, self.settings, new_keys=self.new_keys
        )
        self.state = service.scheduler.state
        world.run(lambda: asyncio.gather(service.run(), self._meddle()), parse_duration(duration))
        return self

    def verified(self):
        assert verify(self.store).problem == ""
        return self

    async def _meddle(self):
        clock = self.world.clock
        while self._deeds:
            await clock.sleep(max(0, self.world.start_ms + self._deeds[0][0] - clock.now_ms()))
            await self._deeds.pop(0)[1](self.world.client)

    @property
    def job_status(self):
        return self.all("Job")["j"]["status"]

    @property
    def phase(self):
        return self.job_status["state"]["phase"]

    @property
    def phases(self):
        """Each phase that the log has moved a job to, with its time in seconds."""
        return [(second, move.state.phase) for second, move in self.decisions(BatchJobMoved)]

    @property
    def pods(self):
        return {name: found["status"]["phase"] for name, found in self.all("Pod").items()}

    @property
    def retries(self):
        """The job's retry count when each pod was made."""
        marks = {name: pod["metadata"]["annotations"] for name, pod in self.all("Pod").items()}
        return {name: int(each["volcano.sh/job-retry-count"]) for name, each in marks.items()}

    def container(self, pod):
        return self.all("Pod")[pod]["spec"]["containers"][0]

    def env(self, pod):
        return {each["name"]: each.get("value") for each in self.container(pod).get("env", ())}

    def warnings(self):
        return [each["message"] for each in self.events("j") if each["type"] == "Warning"]


def tell(*bodies, until="1d", **options):
    return Story(*bodies, **options).until(until).verified()
