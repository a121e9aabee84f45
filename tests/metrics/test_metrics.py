"""What a scrape shows of whole replicas on the simulated cluster."""

import json
import re
from pathlib import Path

import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from reckon.configuration.reloading import Reloader
from reckon.connectors.client import ApiError
from reckon.daemon import Part
from reckon.events.settings import Settings
from reckon.metrics.monitor import Monitor
from reckon.metrics.vitals import read_configuration
from reckon.rivalry import Lookout
from tests.failover.test_replicas import Replica, tell
from tests.quota.objects import flavor, local_queue, queued, team, ticket
from tests.scenario import GPU, gang, pod, sim, workload
from tests.simulated.scenes import manifest

ROOT = Path(__file__).parents[2]
FILES = ROOT / "deploy" / "helm" / "reckon" / "files"
CHART_FILES = "alerts.yaml", "dashboard.json"
# tests/cluster/test_monitoring.py finds these in a real one.
OF_A_PROCESS = {"reckon_loop_stall_seconds", "reckon_redis_lag_seconds", "reckon_redis_up"}
NAME = re.compile(r"\b(?:reckon|kueue|volcano)_(?!cluster\b)\w+")


class Scraped(list):
    def __call__(self, name, /, **labels):
        """The sum of the series that match, or None if there are none."""
        found = [s.value for s in self if s.name == name and labels.items() <= s.labels.items()]
        return sum(found) if found else None


class Watched(Replica):
    def __init__(self, run, name, part=Part.BOTH):
        super().__init__(run, name, part)
        self.monitor = Monitor()
        self.monitor.attend(self.daemon, run.world.clock)
        self.daemon._client = self.monitor.counted(self.link)

    async def scrape(self):
        text = generate_latest(await self.monitor.read()) + generate_latest(self.monitor.registry)
        families = text_string_to_metric_families(text.decode())
        return Scraped(sample for family in families for sample in family.samples)


def share_queue(name, **spec):
    return manifest("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec)


def preemption():
    return [
        flavor(),
        *team("cq", {"cpu": "1500m"}, preemption={"withinClusterQueue": "LowerPriority"}),
        ticket("low", "cq", priority=1),
        sim(ticket("high", "cq", priority=9), at="10s"),
    ]


def test_quota_queues_have_kueues_names_and_units():
    async def story(run, at):
        replica = Watched(run, "only")
        await at(30)
        m, cq = await replica.scrape(), {"cluster_queue": "cq"}
        cpu = {"flavor": "any", "resource": "cpu"}
        assert m("kueue_cluster_queue_nominal_quota", **cq, **cpu, cohort="") == 1.5
        assert m("kueue_cluster_queue_resource_usage", **cq, **cpu) == 1
        assert m("kueue_local_queue_resource_usage", name="cq", namespace="default", **cpu) == 1
        assert m("kueue_cluster_queue_status", **cq, status="active") == 1
        assert m("kueue_pending_workloads", **cq, status="inadmissible") == 1
        assert m("kueue_admitted_active_workloads", **cq) == 1
        assert m("kueue_admitted_workloads_total", **cq) == 2
        assert m("kueue_admission_wait_time_seconds_bucket", **cq, le="2.5") == 2
        assert m("kueue_evicted_workloads_total", **cq, reason="Preempted") == 1
        by = {"preempting_cluster_queue": "cq", "reason": "InClusterQueue"}
        assert m("kueue_preempted_workloads_total", **by) == 1
        assert m("reckon_evictions_total", ground="priority") == 1

    tell(story, *preemption())


def test_share_queues_have_volcanos_names_and_units():
    async def story(run, at):
        replica = Watched(run, "only")
        await at(30)
        m, q = await replica.scrape(), {"queue_name": "q"}
        assert m("volcano_queue_allocated_milli_cpu", **q) == 2000
        assert m("volcano_queue_allocated_scalar_resources", **q, resource=GPU) == 6000
        assert m("volcano_queue_capacity_scalar_resources", **q, resource=GPU) == 7000
        assert m("volcano_queue_weight", **q) == 3
        assert m("volcano_queue_pod_group_running_count", **q) == 1
        assert m("volcano_task_scheduling_latency_milliseconds_count", stage="Bound") == 2
        assert m("volcano_e2e_job_scheduling_latency_milliseconds_count") == 1
        assert m("reckon_pending_pods") == 1

    queue = share_queue("q", weight=3, capability={GPU: 7})
    tell(story, queue, *queued("g", 2, "q", gpus=3), pod("big", gpus=99))


def test_only_what_exists_is_a_label():
    async def story(run, at):
        replica = Watched(run, "only")
        await at(10)
        assert (await replica.scrape())("kueue_admitted_workloads_total", cluster_queue="cq") == 1
        await at(40)
        labels = {value for each in await replica.scrape() for value in each.labels.values()}
        assert "default" in labels
        assert not labels & {"cq", "q", "nowhere", "example.com/odd"}

    odd = pod("odd-0", group="odd")
    odd["spec"]["containers"][0]["resources"]["limits"]["example.com/odd"] = 1
    going = [*team("cq", {"cpu": 1}), share_queue("q")]
    tell(
        story,
        flavor(),
        *(sim(each, delete_at="30s") for each in going),
        sim(ticket("t", "cq"), delete_at="20s"),
        local_queue("lost", "nowhere"),
        *queued("stray", 1, "nowhere"),
        gang("odd", 1)[0],
        odd,
    )


def test_history_is_counted_once_by_whoever_led_then():
    async def story(run, at):
        first = Watched(run, "first")
        await at(0.5)
        second = Watched(run, "second")
        await at(15)
        led, stood = await first.scrape(), await second.scrape()
        assert (led("reckon_leader"), stood("reckon_leader")) == (1, 0)
        assert led("reckon_round") == stood("reckon_round")
        assert led("reckon_pod_wait_seconds_count") == led("reckon_writes_total", verb="bind") == 2
        assert not any(each.name.startswith("kueue_") for each in stood)
        first.stop.set()
        await at(30)
        after = await second.scrape()
        assert after("reckon_pod_wait_seconds_count") == 1
        assert after("reckon_decisions_total", kind="Placed") == 1
        assert after("kueue_admitted_workloads_total") is None
        assert after("kueue_admitted_active_workloads") == 1

    tell(story, *gang("g", 2), sim(pod("late"), at="20s"), *preemption())


def test_a_scheduler_and_a_connector_apart_count_nothing_twice():
    async def story(run, at):
        parts = Watched(run, "s", Part.SCHEDULER), Watched(run, "c", Part.CONNECTOR)
        await at(10)
        m = Scraped([*await parts[0].scrape(), *await parts[1].scrape()])
        assert m("reckon_pod_wait_seconds_count") == m("reckon_writes_total", verb="bind") == 2
        assert (m("reckon_pods"), m("reckon_leader", part="connector")) == (2, 1)

    tell(story, *gang("g", 2))


def test_advice_is_never_a_bind():
    async def story(run, at):
        shadow = Watched(run, "shadow", Part.SHADOW)
        await at(20)
        m = await shadow.scrape()
        assert m("reckon_advice_total", kind="Placed") == 1
        assert m("reckon_writes_total") == 0
        for name in "reckon_decisions_total", "reckon_pod_wait_seconds_count":
            assert m(name) is None
        assert not any(s.value for s in m if s.name.startswith(("kueue_", "volcano_")))

    tell(story, *gang("g", 2), *preemption())


def named_in_the_chart():
    texts = [json.dumps(yaml.safe_load((FILES / name).read_text())) for name in CHART_FILES]
    return {name for text in texts for name in NAME.findall(text)}


def test_the_alerts_and_the_dashboard_name_only_metrics_that_are_exported():
    async def story(run, at):
        refusals, bind = [ApiError(403, "denied")], run.world.client.bind

        async def refuse_once(*arguments):
            if refusals:
                raise refusals.pop()
            await bind(*arguments)

        run.world.client.bind = refuse_once
        replica = Watched(run, "only")
        replica.monitor.sources.append(lambda sheet: read_configuration(sheet, Reloader(())))
        replica.monitor.sources.append(Lookout(run.world.client, run.world.clock, Settings).read)
        await at(30)
        m = await replica.scrape()
        assert m("reckon_write_failures_total", verb="bind", code="403") == 1
        assert m("reckon_decisions_undone_total", outcome="failed") == 1
        assert named_in_the_chart() - {each.name for each in m} == OF_A_PROCESS

    failing = sim(workload("Job", sim(pod("-"), run="0s", exit="1")), at="5s")
    tell(story, pod("p"), failing, *preemption())
