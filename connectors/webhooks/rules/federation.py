"""Which new jobs are for a member. It must be settled at creation: `managedBy` cannot change."""

from reckon.connectors.client import Json
from reckon.connectors.dispatch import routing
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.marks import FEDERATED
from reckon.connectors.jobs import names
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.kinds import VOLCANO_JOB, kind_key
from reckon.connectors.webhooks.hook import Context, Hook, Refusal
from reckon.events.observations import NamespaceSeen
from reckon.events.queues import CheckSeen, LocalQueueSeen, QuotaQueueSeen
from reckon.events.routes import Route


def default(job: Json, old: Json | None, context: Context) -> None:
    if old is None and routing.portable_of(job) and not _is_part(job) and _asks(job, context):
        routing.federate(job)


def _default_if_labelled(job: Json, old: Json | None, _: Context) -> None:
    """It is asked only where the label is, and the API server knows that sooner than a watch."""
    if old is None and not _is_part(job):
        routing.federate(job)


def check(job: Json, old: Json | None, _: Context) -> None:
    """A job that was let in with a fault must still take updates, or we could not stop it."""
    said, before = (names.labels_of(each or {}).get(FEDERATED) for each in (job, old))
    if said not in (before, None, "true", "false"):
        raise Refusal("should be true or false", ("metadata", "labels", FEDERATED))
    if old is not None and said != before:
        raise Refusal("is immutable", ("metadata", "labels", FEDERATED))
    if routing.is_routed(job) and not (old and routing.route_of(old)[1]):
        routing.with_wishes(Route(), job)


def _is_part(job: Json) -> bool:
    """Of a larger job, which goes whole or not at all. A CronJob's jobs are wholes."""
    owners = job["metadata"].get("ownerReferences") or ()
    keys = (kind_key(o.get("apiVersion", ""), o.get("kind", "")) for o in owners)
    return any(key in BY_KEY for key in keys)


def _asks(job: Json, context: Context) -> bool:
    labels, namespace = names.labels_of(job), job["metadata"].get("namespace", "")
    if FEDERATED in labels:
        return labels[FEDERATED] == "true"
    home = context.find(NamespaceSeen, namespace)
    if home and home.labels.get(FEDERATED) == "true":
        return True
    named = labels.get(names.QUEUE) if job["apiVersion"] != VOLCANO_JOB.api_version else None
    local = context.find(LocalQueueSeen, named, namespace) if named else None
    queue = context.find(QuotaQueueSeen, local.queue) if local else None
    checks = (context.find(CheckSeen, rule.check) for rule in (queue.checks if queue else ()))
    return any(each and each.federates for each in checks)


HOOKS = tuple(
    Hook(each.kind, _default_if_labelled, check, (FEDERATED,), namespace_label=FEDERATED)
    for each in PORTABLES.values()
    if each.kind != VOLCANO_JOB  # Its own rules are asked about every job, and call these.
)
