"""A canary whose labels were forgotten."""

import asyncio

from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.doctor import scope
from reckon.doctor.findings import Plan, Visit
from reckon.events.scope import Scope
from reckon.events.settings import Settings
from reckon.events.values import Operator, Requirement
from tests.scenario import node

MARKED = (Requirement("canary", Operator.EXISTS),)


def examined(given):
    nodes = node("a", labels={"canary": "true"}), node("b")
    world = World([Document.of(each) for each in nodes])
    plan = Plan(Settings(scope=given), shadow=False, on_kafka=False, home="kube-system")

    async def findings():
        return [each async for each in scope.examine(Visit(world.client, 34, plan))]

    return asyncio.run(findings())


def test_a_selector_that_selects_nothing_gets_a_warning():
    namespaces, nodes = examined(Scope(MARKED, MARKED))
    assert namespaces.verdict == "warn"
    assert namespaces.message.startswith("namespaceSelector selects 0 of")
    assert (nodes.verdict, nodes.message) == ("ok", "nodeSelector selects 1 of 2 nodes")


def test_without_selectors_there_is_nothing_to_say():
    assert examined(Scope()) == []
