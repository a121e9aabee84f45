"""Whole replicas, with their Leases, on the simulated cluster and its clock."""

import asyncio
from contextlib import nullcontext

import pytest

from reckon.apart import ConnectorAlone
from reckon.audit.verification import verify
from reckon.connectors.client import UNREACHABLE, ApiError
from reckon.connectors.kinds import LEASE, POD
from reckon.daemon import Daemon, Part
from reckon.events.decisions import Placed
from reckon.events.errors import Damaged, Unavailable
from reckon.events.log import DECIDED
from reckon.events.settings import Integrations, Settings
from reckon.failover.lease import LeaseElection, Terms, lease_name
from reckon.visibility import QueueLines
from tests.quota.objects import flavor, team, ticket
from tests.scenario import Run, gang, meta, node, pod, sim, workload

TERMS = Terms("default", 10)


class Link:
    """One replica's way to the API server."""

    def __init__(self, client):
        self.leases_reachable = True
        self.answers_to_lose = 0
        self.binds = []
        self.gate = asyncio.Event()  # Reads wait at it.
        self.gate.set()
        self._client = client

    def __getattr__(self, name):
        return getattr(self._client, name)

    async def get(self, kind, *rest):
        self._reach(kind)
        if kind != LEASE:
            await self.gate.wait()
        return await self._client.get(kind, *rest)

    async def patch(self, kind, *rest, **options):
        self._reach(kind)
        answer = await self._client.patch(kind, *rest, **options)
        if kind == LEASE and self.answers_to_lose:
            self.answers_to_lose -= 1
            raise ApiError(UNREACHABLE, "the connection was cut")
        return answer

    async def bind(self, namespace, name, binding):
        self.binds.append(name)
        await self._client.bind(namespace, name, binding)

    def _reach(self, kind):
        if kind == LEASE and not self.leases_reachable:
            raise ApiError(UNREACHABLE, "no route")


class Replica:
    def __init__(self, run, name, part=Part.BOTH):
        self.link, self.stop, clock = Link(run.world.client), asyncio.Event(), run.world.clock

        def elect(_, streams):
            names = [lease_name("log", stream) for stream in streams]
            self.election = LeaseElection(self.link, clock, TERMS, names, name)
            return self.election

        opened = nullcontext(run.store)
        self.daemon = Daemon(self.link, clock, lambda: opened, elect, run.settings, "default", part)
        self.task = asyncio.create_task(self.daemon.run(self.stop))

    @property
    def leads(self):
        return self.daemon.role is not None


def tell(story, *objects):
    """`story` is given the run, and a way to wait until so many seconds from the start."""
    run, ended = Run([node("a", gpus=8), *objects], Settings(webhooks=True)), []
    clock = run.world.clock

    async def at(second):
        await clock.sleep(run.world.start_ms + round(second * 1000) - clock.now_ms())

    async def main():
        await story(run, at)
        ended.append(True)

    run.world.run(main, 120_000)
    assert ended
    assert verify(run.store).problem == ""
    return run


async def pair(run, at):
    leader = Replica(run, "leader")
    await at(0.5)
    standby = Replica(run, "standby")
    await at(5)
    assert (leader.leads, standby.leads) == (True, False)
    return leader, standby


def test_a_standby_follows_the_log_and_never_deposes_a_leader_that_renews():
    async def story(run, at):
        leader, standby = await pair(run, at)
        leader.link.answers_to_lose = 2
        await at(60)
        assert (leader.daemon.terms, standby.daemon.terms) == (1, 0)
        assert standby.daemon.state.round == leader.daemon.state.round
        assert leader.link.binds == ["late"]

    tell(story, sim(pod("late"), at="50s"))


def test_a_leader_that_cannot_renew_stops_before_the_standby_starts_and_stands_by_again():
    async def story(run, at):
        leader, standby = await pair(run, at)
        leader.link.leases_reachable = False
        for tenth in range(50, 170):
            await at(tenth / 10)
            assert not (leader.leads and standby.leads)
        assert standby.leads
        leader.link.leases_reachable = True
        await at(40)
        assert (leader.link.binds, standby.link.binds) == ([], ["late"])
        standby.stop.set()
        await at(42)  # A Lease that is released is not waited out.
        assert standby.task.done()
        assert leader.leads

    tell(story, sim(pod("late"), at="14s"))


def test_writes_that_wake_after_the_term_has_lapsed_are_never_sent(monkeypatch):
    async def story(run, at):
        leader, standby = await pair(run, at)
        leader.link.gate.clear()  # A gang's group is read before its first bind.
        await at(7.5)
        assert run.decisions(Placed)
        clock = run.world.clock
        with monkeypatch.context() as paused:
            later_ms = clock.now_ms() + TERMS.mandate_ms
            paused.setattr(clock, "now_ms", lambda: later_ms)
            assert not leader.election.holds()
        leader.link.gate.set()
        leader.link.leases_reachable = False
        await at(30)
        assert (leader.link.binds, sorted(standby.link.binds)) == ([], ["g-0", "g-1"])

    run = tell(story, *gang("g", 2, gpus=1, script={"at": "6s"}))
    assert len(run.decisions(Placed)) == 1


def test_after_a_round_of_unknown_outcome_it_claims_again_and_decides_nothing_twice(monkeypatch):
    async def story(run, at):
        replica, append = Replica(run, "only"), run.store.append

        def lose_the_answer(stream, record):
            offset = append(stream, record)
            if stream == DECIDED:
                monkeypatch.undo()
                raise Unavailable("timed out")
            return offset

        await at(5)
        monkeypatch.setattr(run.store, "append", lose_the_answer)
        await at(10)
        assert (replica.daemon.terms, replica.link.binds) == (2, ["late"])

    assert len(tell(story, sim(pod("late"), at="6s")).decisions(Placed)) == 1


def test_a_log_that_comes_back_without_its_rounds_is_not_written_to(monkeypatch):
    async def story(run, at):
        replica, read = Replica(run, "only"), run.store.read

        def go_away(stream, record):
            monkeypatch.undo()
            monkeypatch.setattr(run.store, "read", lambda s, n: () if s == DECIDED else read(s, n))
            raise Unavailable("unknown topic")

        await at(5)
        monkeypatch.setattr(run.store, "append", go_away)
        with pytest.raises(Damaged, match=r"had \d rounds and now has 0"):
            await replica.task
        monkeypatch.undo()
        assert (replica.daemon.terms, replica.link.binds) == (1, [])

    tell(story, sim(pod("late"), at="6s"))


def test_a_connector_alone_carries_out_only_its_own_clusters_decisions():
    async def story(run, at):
        scheduler = Replica(run, "scheduler", Part.SCHEDULER)
        connector = Replica(run, "connector", Part.CONNECTOR)
        elsewhere = Run([node("b"), pod("far")], run.settings).world
        far = ConnectorAlone(elsewhere.client, run.world.clock, run.store, "east")
        running = asyncio.create_task(far.run())
        await at(1)
        both = Replica(run, "both")
        await at(30)
        assert (scheduler.link.binds, connector.link.binds) == ([], ["g-0", "g-1"])
        assert list(connector.daemon.state.clusters) == ["default"]
        assert len(connector.daemon.state.cluster("default").open) == 0
        assert (await elsewhere.client.get(POD, "default", "far"))["spec"]["nodeName"] == "b"
        assert (both.leads, running.done()) == (False, False)

    tell(story, *gang("g", 2, gpus=1))


def test_new_settings_that_manage_more_jobs_take_effect_without_a_new_term():
    async def story(run, at):
        run.settings = Settings(webhooks=True, jobs=Integrations(frameworks=()))
        replica = Replica(run, "only")
        await at(5)
        assert run.all("Workload") == {}
        replica.daemon.reconfigure(Settings(webhooks=True))
        await at(10)
        assert (len(run.all("Workload")), replica.daemon.terms) == (1, 1)

    tell(story, meta(workload("Job", pod("train")), labels={"kueue.x-k8s.io/queue-name": "lq"}))


def test_a_standby_knows_the_line_of_a_queue():
    async def story(run, at):
        _, standby = await pair(run, at)
        line = await QueueLines(standby.daemon)._read("", "cq")
        assert [each[0].name for each in line] == ["waiting"]

    tell(story, flavor(), *team("cq", {"cpu": 1}), ticket("running", "cq"), ticket("waiting", "cq"))
