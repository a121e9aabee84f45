"""The defaults of Volcano's Job, and what is refused of it."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import SCHEDULER
from reckon.connectors.dialects.volcano_jobs.rules import check_job
from reckon.connectors.dialects.volcano_jobs.spec import Job, defaulted
from reckon.connectors.dialects.wire import read
from reckon.connectors.dispatch.routing import copy_of, is_copy
from reckon.connectors.kinds import VOLCANO_JOB
from reckon.connectors.webhooks.hook import Context, Hook, NoSuchQueue, Refusal
from reckon.connectors.webhooks.rules import federation
from reckon.connectors.webhooks.rules.share_queues import check_tenant
from reckon.events.queues import DEFAULT_QUEUE, ROOT_QUEUE, ShareQueueSeen

_MAY_CHANGE = "only minAvailable, priorityClassName, and a task's replicas and minAvailable can"


def default(obj: Json, old: Json | None, context: Context) -> None:
    """On an update too, since `kubectl apply` replaces the list of tasks, defaults and all."""
    if old is None or old.get("spec") != obj.get("spec"):
        obj["spec"] = defaulted(obj, _scheduler(context))["spec"]
    federation.default(obj, old, context)


def check(obj: Json, old: Json | None, context: Context) -> None:
    federation.check(obj, old, context)
    if old is not None and old.get("spec") == obj.get("spec"):
        return
    job = read(defaulted(obj), Job)
    check_job(job)
    if is_copy(obj) and (old is None or ((was := copy_of(old)) and not was.started)):
        return  # Its queue is the hub's, and its start adds to its templates.
    if old is not None:
        _check_update(*(_fixed(defaulted(each, _scheduler(context))) for each in (old, obj)))
        return
    for index, volume in enumerate(job.spec.volumes):
        if volume.volume_claim is not None and volume.volume_claim_name:
            cause = "takes either volumeClaim, for a new claim, or volumeClaimName, but not both"
            raise Refusal(cause, ("spec", "volumes", index))
    _check_queue(job.spec.queue, context)
    check_tenant(obj, job.spec.queue, context)


def _scheduler(context: Context) -> str:
    names = context.settings.scheduler_names
    return SCHEDULER if SCHEDULER in names or not names else names[0]


def _check_queue(name: str, context: Context) -> None:
    path, queue = ("spec", "queue"), context.find(ShareQueueSeen, name)
    if name == ROOT_QUEUE:
        raise Refusal("a job cannot be submitted to the root queue", path)
    if queue is None and name != DEFAULT_QUEUE:
        raise NoSuchQueue(f"there is no Queue {name!r:.80}", path)
    if queue and queue.closed:
        raise Refusal(f"Queue {name} is not Open", path)
    if any(each.parent == name for each in context.every(ShareQueueSeen)):
        raise Refusal(f"Queue {name} has child queues, and only a leaf takes jobs", path)


def _check_update(old: Json, new: Json) -> None:
    if len(old.get("tasks", ())) != len(new["tasks"]):
        raise Refusal("tasks cannot be added or removed", ("spec", "tasks"))
    for field in old | new:
        if old.get(field) != new.get(field):
            raise Refusal(f"cannot be changed; {_MAY_CHANGE}", ("spec", field))


def _fixed(job: Json) -> Json:
    """The part of its spec that cannot change. It takes the rest out of `job` itself."""
    spec: Json = job["spec"]
    for holder in (spec, *spec.get("tasks", ())):
        for field in ("minAvailable", "priorityClassName", "replicas"):
            holder.pop(field, None)
    for volume in spec.get("volumes", ()):
        if "volumeClaim" in volume:
            volume.pop("volumeClaimName", None)
    return spec


HOOKS = (Hook(VOLCANO_JOB, default, check),)
