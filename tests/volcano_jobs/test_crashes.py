"""Whole lives, cut after each write in turn, end as they do uncut. Restarts are in test_faults."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from tests.scenario import sim
from tests.volcano_flows.makers import cron, flow, template
from tests.volcano_jobs.jobs import Mortal, Story, command, job, on, task

BRIEF = {"run": "35s"}
KINDS = "Job", "Pod", "PodGroup", "Secret", "Service", "ConfigMap", "NetworkPolicy", "Command"
END = "170s"

LIVES = {
    "start and complete": lambda: [
        sim(
            job(
                task("master", 1, script=BRIEF, policies=[on("TaskCompleted", "CompleteJob")]),
                task(replicas=1),
                plugins={"mpi": []},
            ),
            at="1m",
        )
    ],
    "fail and expire": lambda: [
        job(
            task(replicas=1, script=BRIEF | {"exit": "1"}),
            policies=[on("PodFailed", "RestartJob")],
            maxRetry=1,
            ttlSecondsAfterFinished=10,
        )
    ],
    "abort and resume": lambda: [
        job(task(replicas=1)),
        command("AbortJob", "1m"),
        command("ResumeJob", "2m"),
    ],
    "terminate": lambda: [job(plugins={"svc": []}), command("TerminateJob", "1m")],
    "schedule": lambda: [cron("*/2 * * * *", script=BRIEF, successfulJobsHistoryLimit=0)],
    "replace": lambda: [cron("* * * * *", concurrencyPolicy="Replace")],
    "flow": lambda: [
        flow({"a": "", "b": "a"}, jobRetainPolicy="delete"),
        *(template(name, **BRIEF) for name in "ab"),
    ],
}


def outcome(run):
    """What is left, with each job's phase and retries. A group's name has a UID."""
    left = {kind: len(run.all(kind)) for kind in KINDS}
    states = {
        name: (each["status"]["state"]["phase"], each["status"].get("retryCount", 0))
        for kind in ("Job", "JobFlow")
        for name, each in run.all(kind).items()
    }
    return left, states, run.pods, len(run.verified().state.cluster("default").open)


@pytest.mark.slow
@pytest.mark.parametrize("life", LIVES)
@pytest.mark.long
def test_a_life_that_is_cut_after_any_write_ends_the_same(life):
    expected = outcome(Story(*LIVES[life]()).until(END))
    for writes in count(1):
        run = Story(*LIVES[life]())
        run.client = Mortal(run.world, writes)
        with suppress(asyncio.CancelledError):
            run.until(END)
        if run.client.writes > 0:
            break
        run.client = run.world.client
        assert outcome(run.until(END)) == expected, f"cut after write {writes}"
    assert writes > 5
