"""What no server in the lab can show: the layout of counters from Kubernetes 1.35."""

import asyncio

from reckon.connectors.client import INVALID, ApiError, Listing
from reckon.connectors.driver.publisher import Publisher


class ServerWithCountersApart:
    def __init__(self):
        self.slices = {}

    async def get(self, kind, namespace, name):
        return {"metadata": {"uid": "node-uid"}}

    async def list(self, kind):
        return Listing([*self.slices.values()], "1")

    async def create(self, kind, namespace, body):
        if {"devices", "sharedCounters"} <= body["spec"].keys():
            raise ApiError(INVALID, "only one of `sharedCounters` or `devices` is allowed")
        name = body["metadata"]["generateName"] + str(len(self.slices))
        self.slices[name] = body | {"metadata": {"name": name, "uid": name, "generation": 1}}
        return self.slices[name]

    async def delete(self, kind, namespace, name, uid):
        del self.slices[name]


def test_counters_go_apart_where_the_server_wants_them_so(inventory_of):
    server = ServerWithCountersApart()
    inventory = inventory_of("""
        sharedCounters: [{name: card, counters: {memory: 2}}]
        devices:
          - {name: plain, count: 64}
          - {name: half, count: 2, consumesCounters: {card: {memory: 1}}}
    """)

    asyncio.run(Publisher(server, "node", inventory).publish(inventory))

    specs = [found["spec"] for found in server.slices.values()]
    assert [len(spec.get("devices", ())) for spec in specs] == [0, 64, 2]
    assert specs[0]["sharedCounters"] == [{"name": "card", "counters": {"memory": {"value": "2"}}}]
    assert {spec["pool"]["resourceSliceCount"] for spec in specs} == {3}
