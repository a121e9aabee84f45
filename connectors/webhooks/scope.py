"""Which writes a rule is asked about.

The registration says the same in selectors, so that the API server spares Reckon the rest, and
the rest never waits for Reckon. A rule is not asked about:

- system namespaces, a status, a deletion, or an object that is being deleted;
- an update that leaves the spec, labels and annotations alone, such as a finalizer's removal;
- an object without one of the rule's labels. The queue label is not needed where every job is
  managed, or where there is a LocalQueue named `default`.
"""

from reckon.connectors.client import Json
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.census import is_enabled
from reckon.connectors.webhooks.hook import Context, Hook
from reckon.events.queues import LocalQueueSeen
from reckon.events.settings import Settings

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
CAPTURING_QUEUE = "default"


def is_on(hook: Hook, settings: Settings) -> bool:
    """Not for a kind of job whose integration the settings leave out."""
    if hook.frameworks:
        return any(is_enabled(each, settings) for each in hook.frameworks)
    adapter = BY_KEY.get(hook.kind.key) if QUEUE_LABEL in hook.labels else None
    return adapter is None or is_enabled(adapter.framework, settings)


def concerns(hook: Hook, obj: Json, old: Json | None, context: Context) -> bool:
    namespace = obj["metadata"].get("namespace", "")
    if namespace in SYSTEM_NAMESPACES or obj["metadata"].get("deletionTimestamp"):
        return False
    if old is not None and (not hook.updates or _substance(old) == _substance(obj)):
        return False
    if not hook.labels or (QUEUE_LABEL in hook.labels and context.settings.jobs.manage_all):
        return True
    if any(label in _labels(each) for label in hook.labels for each in (obj, old or obj)):
        return True
    return QUEUE_LABEL in hook.labels and bool(
        context.find(LocalQueueSeen, CAPTURING_QUEUE, namespace)
    )


def _labels(obj: Json) -> Json:
    return obj["metadata"].get("labels") or {}


def _substance(obj: Json) -> tuple[object, ...]:
    return obj.get("spec"), _labels(obj), obj["metadata"].get("annotations") or {}
