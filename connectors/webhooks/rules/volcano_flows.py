"""What is refused of Volcano's CronJob and JobFlow."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.cron import CronJob, run_at
from reckon.connectors.dialects.volcano_jobs.flows import JobFlow, check_flow
from reckon.connectors.dialects.volcano_jobs.rules import check_job
from reckon.connectors.dialects.volcano_jobs.spec import Job, defaulted
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.connectors.kinds import JOB_FLOW, VOLCANO_CRON_JOB
from reckon.connectors.webhooks.hook import Context, Hook, Refusal, of_spec

_SOME_TIME_MS = 1_800_000_000_000  # So that the trial job's name is as long as a real one's.


def check_cron_job(obj: Json, _old: Json | None, _: Context) -> None:
    """Its template too, so that a mistake shows now and not at three in the morning."""
    job = run_at(obj, read(obj, CronJob), _SOME_TIME_MS)
    try:
        check_job(read(defaulted(job), Job))
    except Refusal as refusal:
        raise Refusal(str(refusal), ("spec", "jobTemplate", *refusal.path)) from None


def check_job_flow(obj: Json, _old: Json | None, _: Context) -> None:
    check_flow(read(without_nulls(obj), JobFlow))


HOOKS = (
    Hook(VOLCANO_CRON_JOB, check=of_spec(check_cron_job)),
    Hook(JOB_FLOW, check=of_spec(check_job_flow)),
)
