"""APIs that come, go and change version under a running scheduler."""

import asyncio

from reckon.connectors import kinds
from reckon.events.log import OBSERVED, Reader
from reckon.events.observations import Gone, Listed, Listing
from reckon.events.settings import Settings
from tests.dra.objects import held, resource
from tests.lab import objects as make
from tests.lab.queues import cluster_queue, flavor, holds, local_queue, workload
from tests.scenario import Run, sim

V1, BETA, FUTURE = (f"resource.k8s.io/{each}" for each in ("v1", "v1beta1", "v9"))
DRA = (kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE, kinds.RESOURCE_CLAIM, kinds.DEVICE_TAINT_RULE)


def played(bodies, changing, offers, until="5m"):
    """`offers` has the versions in which the kinds `changing` are served, from each second on."""
    run = Run(bodies, Settings())
    world, real_run = run.world, run.world.run

    def offer(second):
        for kind in changing:
            world.client.serve(kind, *offers[second])

    async def upgrade():
        for second in list(offers)[1:]:
            await world.clock.sleep(world.start_ms + 1000 * second - world.clock.now_ms())
            offer(second)

    offer(0)
    world.run = lambda main, end: real_run(lambda: asyncio.gather(main(), upgrade()), end)
    return run.until(until)


def observed(run, *types):
    batches = Reader(run.store, f"{OBSERVED}default").read()
    return [each for batch in batches for each in batch.events() if isinstance(each, types)]


def two_users(second_at):
    first = [make.resource_claim("c0"), make.pod("p0", claim="c0")]
    second = [make.resource_claim("c1"), sim(make.pod("p1", claim="c1"), at=second_at)]
    return [make.node("a"), make.device_class(), make.resource_slice("a", 2), *first, *second]


BOTH = {"p0": ["a/gpu-0"], "p1": ["a/gpu-1"]}


def test_a_version_that_goes_takes_no_object_with_it():
    run = played(two_users("60s"), DRA[:3], {0: [BETA], 60: [V1]})
    assert (held(run), observed(run, Gone)) == (BOTH, [])


def test_a_short_absence_is_waited_out():
    run = played(two_users("65s"), DRA, {0: [V1], 60: [], 80: [V1]})
    assert (held(run), observed(run, Gone)) == (BOTH, [])


def test_after_a_long_absence_the_rest_goes_on_and_what_returns_is_seen_again():
    bodies = [*two_users("70s"), sim(make.pod("plain"), at="70s")]
    offers = {0: [V1], 60: [], 200: [V1]}
    assert played(bodies, DRA, offers, "80s").nodes.keys() == {"p0"}
    assert played(bodies, DRA, offers, "120s").nodes.keys() == {"p0", "plain"}
    assert held(played(bodies, DRA, offers)) == BOTH


def test_kinds_that_come_together_are_seen_together():
    spec = {"deviceSelector": {"device": "gpu-0"}, "taint": {"key": "k", "effect": "NoSchedule"}}
    run = played([*two_users("1h"), resource("DeviceTaintRule", "r", spec)], DRA, {0: [], 62: [V1]})
    assert held(run) == {"p0": ["a/gpu-1"]}
    keys = {kind.key for kind in DRA}
    arrival = [type(e) for e in observed(run, Listing, Listed) if keys & {*_about(e)}][-8:]
    assert arrival == [Listing] * 4 + [Listed] * 4


def test_objects_in_a_version_that_cannot_be_read_stop_decisions(caplog):
    bodies = [*two_users("1h"), sim(make.pod("plain"), at="70s")]
    run = played(bodies, [kinds.RESOURCE_CLAIM], {0: [V1], 60: [FUTURE]})
    assert (run.nodes.keys(), observed(run, Gone)) == ({"p0"}, [])
    assert f"resourceclaims of {FUTURE} are not supported" in caplog.text


def test_a_known_version_is_preferred_to_the_servers_favourite():
    assert held(played(two_users("1s"), DRA[:3], {0: [FUTURE, BETA]})) == BOTH


def test_kueue_is_followed_into_its_next_version():
    quota = {"cpu": {"nominalQuota": "1"}, "memory": {"nominalQuota": "8Gi"}}
    spec = make.pod("any")["spec"]
    first, second = (
        sim(workload("first", "q", spec), run="90s"),
        sim(workload("second", "q", spec), at="1s"),
    )
    bodies = [flavor(), cluster_queue("q", quota), local_queue("q"), first, second]
    changing = (kinds.WORKLOAD, kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE)
    run = played(bodies, changing, {0: [kinds.OLDER_KUEUE], 60: [kinds.KUEUE]})
    assert holds(run.all("Workload")["second"], "Admitted")
    assert observed(run, Gone) == []


def _about(event):
    return event.kinds if isinstance(event, Listing) else [event.kind]
