"""What `reckon doctor` says of a predecessor's objects and settings."""

from reckon.connectors.kinds import WORKLOAD
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.connectors.translator import Translator
from reckon.doctor import objects as checks
from reckon.doctor import settings
from reckon.events.settings import EvictionCap, Settings
from tests.adoption import running
from tests.adoption.predecessors import K, owned_by, standing, workload
from tests.jobs import objects
from tests.scenario import meta, pod
from tests.simulated.scenes import manifest


def examined(*work, cap=None, **queue):
    world = World([Document.of(each) for each in (*objects.cluster(20, **queue), *work)])
    listed = {}

    async def read():
        listed.update(await checks.read(Translator(world.client)))

    world.run(read, 0)
    return checks.judge(listed, Settings(eviction_cap=cap or EvictionCap()), world.start_ms)


def said(findings):
    assert {each.verdict for each in findings} == {"warn"}
    return {name: each.message for each in findings for name in each.objects}


def test_ordinary_work_of_both_peers_is_honoured():
    work = *running.kueue_job(), *running.kueue_pod_group(), *running.volcano_job()
    [finding] = examined(*work)
    assert finding.verdict == "ok"


def test_each_object_that_would_be_held_or_passed_over_is_named():
    shared = [pod(f"s{n}", schedulerName="volcano") for n in range(8)]
    for each in shared:
        each["spec"]["containers"][0]["resources"]["limits"]["volcano.sh/gpu-memory"] = 1
    gated = pod("gated", schedulingGates=[{"name": "scheduling.volcano.sh/queue-allocation-gate"}])
    nested = manifest("scheduling.volcano.sh/v1beta1", "Queue", "nested", spec={})
    nested = meta(nested, annotations={"volcano.sh/hierarchy": "root/eng/nested"})
    boosted = objects.job(annotations={f"{K}priority-boost": "5"})
    concurrent = {"migration": {"mode": "TryPreferredFlavors"}}

    found = said(examined(*shared, gated, nested, boosted, concurrentAdmissionPolicy=concurrent))
    assert all("a share of a GPU" in found.pop(f"pod/s{n} -n default") for n in range(8))
    assert "nobody would lift the gate" in found.pop("pod/gated -n default")
    assert "give the Queue a parent" in found.pop("queue/nested")
    assert "priority-boost would have no effect" in found.pop("job/j -n default")
    assert found == {"clusterqueue/cq": "spec.concurrentAdmissionPolicy would have no effect"}


def test_a_workload_of_a_kind_of_job_that_reckon_does_not_run_is_named():
    wrapper = standing(manifest("workload.codeflare.dev/v1beta2", "AppWrapper", "a"))
    body = standing(workload("a", [owned_by(wrapper)], objects.template(), 1))
    found = said(checks.judge({WORKLOAD: [_stored(body)]}, Settings(), 0))
    assert "neither start nor stop the AppWrapper" in found["workload/a -n default"]


def _stored(body):
    return body | {"metadata": body["metadata"] | {"namespace": "default", "resourceVersion": "1"}}


def test_running_work_that_would_be_stopped_is_named_though_evictions_are_paused():
    found = said(
        examined(running.paused(), *running.mismatched_job(), *running.volcano_job(version=2))
    )
    assert found.pop("job/j -n default") == "would be suspended: No matching Workload"
    assert found.keys() == {"pod/v-worker-0 -n default", "pod/v-worker-1 -n default"}


def test_running_work_of_a_drained_queue_is_named_though_the_cap_would_trip():
    found = said(examined(*running.kueue_job(), cap=EvictionCap(1, 0), stopPolicy="HoldAndDrain"))
    assert ["would be evicted" in text for text in found.values()] == [True]


def test_a_pod_group_under_volcanos_older_name_is_named():
    found = said(examined(*running.volcano_job(group="v")))
    assert "second PodGroup" in found["pod/v-worker-0 -n default"]


def test_a_peers_configuration_is_judged_line_by_line():
    text = "actions: enqueue, allocate\ntiers:\n- plugins:\n  - name: gang\n  - name: tdm\n"
    messages = [each.message for each in settings.judge("cm", text)]
    assert any(each.startswith("cm:5: ") and "tdm" in each for each in messages)
    assert messages[-1] == "the rest of cm is honoured, if it is given with --config"

    [refusal] = settings.judge("cm", "actions: dance\n")
    assert "--config would refuse cm:1" in refusal.message
    assert not list(settings.judge("cm", "something: else\n"))
