"""The scheduler is killed after each one of its writes in turn, and no pod is left stuck."""

import pytest

from reckon.events.settings import Settings
from tests.jobs.objects import cluster, holding, used_cpu
from tests.pod_jobs.objects import URGENT, member, pod, replicated, running
from tests.tickets.test_crashes import killed_after

GROUP = [
    member("a", 2, run="10m"),
    member("b", 2, run="1m", exit="1"),
    member("surplus", 2, at="30s", delete_at="50s"),
    member("c", 2, at="5m", run="1m"),
]
SERVING = [replicated("StatefulSet", 2), pod("u", 4, URGENT, at="2m", run="5m")]


def finished(run):
    phases = {name: each["status"]["phase"] for name, each in run.all("Pod").items()}
    assert phases == {"a": "Succeeded", "b": "Failed", "c": "Succeeded"}
    assert (holding(run.all("Workload")["g"])["Finished"], used_cpu(run)) == ("Succeeded", 0)


def serving_again(run):
    assert run.all("Pod")["u"]["status"]["phase"] == "Succeeded"
    assert (running(run), used_cpu(run)) == ({"s-0", "s-1"}, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("bodies", "ending"), [(GROUP, finished), (SERVING, serving_again)])
def test_a_crash_after_any_write_changes_nothing(bodies, ending):
    writes = 0
    while run := killed_after(writes + 1, [*cluster(), *bodies], Settings(webhooks=True)):
        ending(run)
        writes += 1
    assert writes >= 12
