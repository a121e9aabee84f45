"""Kinds that a cluster lacks, serves in an older version, or will not show."""

import asyncio

from reckon.connectors import kinds
from reckon.connectors.client import FORBIDDEN, NOT_FOUND, ApiError, Listing
from reckon.connectors.simulated.clock import VirtualClock
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.events.observations import Listed

OLDER = kinds.WORKLOAD._replace(api_version=kinds.OLDER_KUEUE)


class Cluster:
    def __init__(self, served=None, allowed=True):
        self.served, self.allowed, self.requests = served, allowed, 0
        self.clock, self.mirror = VirtualClock(0), Mirror({})

    async def discover(self, kind):
        self.requests += 1
        return self.served

    async def list(self, kind, keep):
        self.requests += 1
        if not self.allowed or kind != self.served:
            raise ApiError(NOT_FOUND if self.allowed else FORBIDDEN, "no")
        return Listing([], "1")

    async def watch(self, kind, version):
        yield await asyncio.Future()

    def watched_for_a_minute(self, kind):
        self.clock.run(Watcher(self, self.clock, self.mirror, kind).run, 60_000)
        return self.mirror.drain()


def test_an_older_kueue_is_watched_and_written_in_its_version():
    cluster = Cluster(OLDER)
    assert cluster.watched_for_a_minute(kinds.WORKLOAD) == [Listed(kinds.WORKLOAD.key)]
    assert cluster.mirror.served(kinds.WORKLOAD) == OLDER


def test_an_absent_kind_needs_no_rights_and_costs_one_question_in_five_seconds(caplog):
    cluster = Cluster(allowed=False)
    assert cluster.watched_for_a_minute(kinds.WORKLOAD) == [Listed(kinds.WORKLOAD.key)]
    assert (cluster.requests, caplog.text) == (2 + 12, "")


def test_a_forbidden_kind_stops_scheduling_and_says_so_once(caplog):
    assert Cluster(kinds.WORKLOAD, allowed=False).watched_for_a_minute(kinds.WORKLOAD) == []
    assert caplog.messages == ["cannot watch workloads, and schedules nothing until it may: no"]


def test_a_forbidden_sign_of_an_autoscaler_only_warns(caplog):
    cluster = Cluster(kinds.NODE_POOL, allowed=False)
    assert cluster.watched_for_a_minute(kinds.NODE_POOL) == [Listed(kinds.NODE_POOL.key)]
    assert "no right to watch nodepools" in caplog.text
