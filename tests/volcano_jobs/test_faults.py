"""Crashes, bad networks, secrets and size."""

import asyncio
import sys
from base64 import b64decode
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from reckon.connectors import kinds
from reckon.connectors.client import INVALID, ApiError
from reckon.connectors.ssh_keys import fresh_keys
from reckon.events.log import Reader
from reckon.events.sqlite import SqliteStore
from tests.incidents.objects import do, resume
from tests.properties.unreliable import Unreliable
from tests.scenario import meta, node
from tests.volcano_jobs.jobs import Mortal, Story, command, deleting, job, on, reporting, task, tell


def mpi(action):
    tasks = task("master", 1), task()
    return job(*tasks, plugins={"mpi": []}, policies=[on("PodEvicted", action)])


LOSS = {"1m": deleting("j-worker-0")}
RESTARTS = {
    "policy": lambda: Story(mpi("RestartJob"), deeds=LOSS),
    "task": lambda: Story(mpi("RestartTask"), deeds=LOSS),
    "command": lambda: Story(mpi("AbortJob"), command("RestartJob", "1m")),
}


def cut_after(writes, how):
    run = RESTARTS[how]()
    run.client = Mortal(run.world, writes)
    with suppress(asyncio.CancelledError):
        run.until("10m")
    return run


def assert_restarted_once(run, how):
    assert run.retries == {"j-master-0": int(how != "task"), "j-worker-0": 1, "j-worker-1": 1}
    assert (run.phase, run.job_status["retryCount"], run.job_status["running"]) == ("Running", 1, 3)
    made = ("PodGroup", "Secret", "Service", "ConfigMap", "NetworkPolicy")
    assert [len(run.all(kind)) for kind in (*made, "Command")] == [1, 1, 1, 1, 1, 0]
    assert not run.verified().state.cluster("default").open


@pytest.mark.slow
@pytest.mark.parametrize("how", RESTARTS)
def test_a_restart_that_is_cut_after_any_write_happens_once(how):
    for writes in count(1):
        run = cut_after(writes, how)
        if run.client.writes > 0:
            break
        run.client = run.world.client
        assert_restarted_once(run.until("1h"), how)
    assert writes > 8


@pytest.mark.parametrize("seed", range(6))
def test_a_restart_happens_once_on_a_bad_network_with_crashes_and_late_writes(seed):
    rng, how = Random(seed), list(RESTARTS)[seed % 3]
    run = RESTARTS[how]()
    run.client = network = Unreliable(run.world.client, run.world.clock, rng)
    for at_ms in sorted(rng.sample(range(60_000, 63_000), 3)):
        run.until(f"{at_ms}ms")
    run._deeds.append((0, lambda _: network.deliver_stragglers()))
    assert_restarted_once(run.until("1h"), how)


def test_a_new_log_takes_over_a_job_in_the_middle_of_its_restart():
    run = next(cut for n in range(1, 5) if (cut := cut_after(n, "policy")).phase == "Restarting")
    assert len(run.pods) == 2
    run.client, run.store = run.world.client, SqliteStore(None, writable=True)
    assert len(run.until("30m").pods) == 2, "a lost log pauses whatever ends a pod"
    do(run, resume)
    assert_restarted_once(run.until("1h"), "policy")


def whole_log(run):
    batches = [each for name in run.store.streams() for each in Reader(run.store, name).read()]
    return repr([batch.events() for batch in batches])


def test_neither_templates_nor_keys_reach_the_log():
    hidden = {"env": [{"name": "TOKEN", "value": "hunter2"}], "args": ["--password=hunter2"]}
    body = meta(job(task(container=hidden), plugins={"ssh": []}), annotations={"a": "hunter2"})
    own_key = job(name="own", plugins={"ssh": ["--ssh-private-key=hunter2"]})
    run = Story(body, own_key)
    run.new_keys = fresh_keys
    key = run.until().all("Secret")["j-ssh"]["data"]["id_rsa"]
    log = whole_log(run)
    assert "j-worker-1" in log
    for secret in ("hunter2", "PRIVATE KEY", key[60:100], b64decode(key).decode()[60:90]):
        assert secret not in log


def test_a_refusal_that_quotes_a_template_goes_to_the_jobs_events_and_not_the_log(caplog):
    run = Story(job())
    create = run.client.create

    async def refuse_pods(kind, namespace, body):
        if kind == kinds.POD:
            raise ApiError(INVALID, "env TOKEN=hunter2 is not allowed")
        return await create(kind, namespace, body)

    run.client.create = refuse_pods
    assert "hunter2" in run.until("10s").warnings()[0]
    assert "refused with status 422" in whole_log(run)
    assert "hunter2" not in whole_log(run) + caplog.text


def test_somebody_elses_secret_is_neither_used_nor_deleted():
    body = {"metadata": {"name": "j-ssh"}, "data": {"a": "Yg=="}}
    deeds = {"0s": lambda client: client.create(kinds.SECRET, "default", body)}
    late = meta(job(plugins={"ssh": []}), annotations={"reckon.dev/sim-at": "1m"})
    run = tell(late, deeds=deeds)
    assert (run.phase, run.all("Secret")["j-ssh"]["data"]) == ("Terminated", body["data"])
    assert "there is already a Secret j-ssh, which is not this job's" in run.warnings()


def test_a_pod_that_ends_costs_the_same_in_a_job_of_any_size():
    def calls(size):
        """Those made in the job's lifecycle while ten pods end, one in each round."""
        policies = [on("PodPending", "AbortJob", timeout="1h"), on("TaskCompleted", "CompleteJob")]
        made = Counter()

        async def start(_):
            sys.setprofile(lambda frame, *_: made.update([frame.f_code.co_filename]))

        deeds = {f"{n + 61}s": reporting(f"j-worker-{n}", phase="Succeeded") for n in range(10)}
        large = node("n", cpu=2_000, allocatable={"pods": 2_000})
        run = Story(large, job(task(replicas=size), policies=policies), deeds={"1m": start} | deeds)
        try:
            run.until("2m")
        finally:
            sys.setprofile(None)
        assert (run.job_status["succeeded"], run.job_status["running"]) == (10, size - 10)
        return sum(n for file, n in made.items() if "lifecycles" in file or "volcano_jobs" in file)

    assert calls(1_000) < 1.1 * calls(20)
