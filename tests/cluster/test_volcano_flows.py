"""A CronJob, a JobFlow and its JobTemplates on a real API server."""

from datetime import UTC, datetime, timedelta

from tests.lab import eventually, objects
from tests.volcano_flows.makers import cron, flow, template

JOB, CRON_JOB = "Job.batch.volcano.sh", "CronJob.batch.volcano.sh"


def test_a_flow_runs_in_order_and_a_cron_job_makes_up_for_a_run(api, kubelet, either_crds):
    def finish(pod):
        eventually(lambda: api.get("Pod", pod)["status"]["phase"] == "Running")
        kubelet.finish(pod)

    # Its last run was long ago, so one is due at once and the next not for an hour.
    last = (datetime.now(UTC) - timedelta(minutes=61)).strftime("%Y-%m-%dT%H:%M:%SZ")
    api.create_all([objects.node("n"), cron("@every 1h"), *map(template, "ab")])
    api.patch(CRON_JOB, "c", {"status": {"lastScheduleTime": last}}, subresource="status")
    either_crds.start(webhooks=True)
    api.create(flow({"a": "", "b": "a"}, jobRetainPolicy="delete"))

    eventually(lambda: api.get("JobFlow", "f")["status"]["runningJobs"] == ["f-a"])
    assert api.get("JobFlow", "f")["status"]["conditions"].keys() == {"f-a"}
    finish("f-a-t-0")
    finish("f-b-t-0")
    eventually(lambda: api.get("JobFlow", "f")["status"]["state"] == {"phase": "Succeed"})
    assert api.get("JobTemplate", "b")["status"] == {"jobDependsOnList": ["f-b"]}

    eventually(lambda: api.get(CRON_JOB, "c")["status"]["active"])
    (run,) = (each["name"] for each in api.get(CRON_JOB, "c")["status"]["active"])
    finish(f"{run}-t-0")
    eventually(lambda: api.get(CRON_JOB, "c")["status"]["lastSuccessfulTime"])
    assert "active" not in api.get(CRON_JOB, "c")["status"]
    eventually(lambda: [each["metadata"]["name"] for each in api.list(JOB)] == [run])
