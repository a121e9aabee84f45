"""Two teams and two node pools, one of each a canary's, and schedulers whose writes are noted."""

import asyncio

from msgspec.structs import replace

from reckon.audit.moment import LATEST
from reckon.audit.verification import verify
from reckon.audit.why import why
from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.dialects.volcano_queues import NAMESPACE_SELECTOR
from reckon.connectors.manifests.duration import parse_duration
from reckon.events.scope import Scope
from reckon.events.sqlite import SqliteStore
from reckon.service import Service
from tests.scenario import meta, node
from tests.simulated.queues import queue
from tests.simulated.scenes import manifest

MARK = {"canary": "yes"}
MARKED = parse_selector("canary=yes")
CANARY = Scope(MARKED, MARKED)


def namespace(name, labels=None):
    return meta(manifest("v1", "Namespace", name), labels=labels or {})


def site(gpus=8):
    """The namespace and the node `ours`, and likewise `theirs`."""
    nodes = node("ours", gpus, labels=MARK), node("theirs", gpus)
    return [namespace("ours", MARK), namespace("theirs"), *nodes]


def inside(name, *objects):
    bodies = (body for each in objects for body in (each if isinstance(each, list) else [each]))
    return [meta(body, namespace=name) for body in bodies]


def limited(name, selector, **spec):
    return meta(queue(name, **spec), annotations={NAMESPACE_SELECTOR: selector})


def answer(run, reference, within=None):
    return str(why(run.store, reference, within, LATEST))


class Noting:
    """A client that notes each write as its kind, namespace and name."""

    def __init__(self, client):
        self._client, self.writes = client, set()

    def __getattr__(self, verb):
        def note(*arguments, **options):
            kind, within, name = arguments[:3] if verb != "bind" else (None, *arguments[:2])
            name = name if isinstance(name, str) else name["metadata"]["name"]
            self.writes.add((kind.name if kind else "Pod", within, name))
            return getattr(self._client, verb)(*arguments, **options)

        return (
            note if verb in ("create", "patch", "delete", "bind") else getattr(self._client, verb)
        )


def side_by_side(run, until, *scopes):
    """One Reckon for each scope, the first on the run's log. Returns what each has written."""
    world, clients = run.world, [Noting(run.world.client) for _ in scopes]
    stores = [run.store, *(SqliteStore(None, writable=True) for _ in scopes[1:])]
    services = [
        Service(client, world.clock, store, replace(world.settings, scope=scope))
        for client, store, scope in zip(clients, stores, scopes, strict=True)
    ]

    async def together():
        await asyncio.gather(*(service.run() for service in services))

    world.run(together, parse_duration(until))
    assert [verify(store).problem for store in stores] == [""] * len(stores)
    return [client.writes for client in clients]
