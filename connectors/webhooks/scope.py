"""Which writes a rule is asked about.

The registration says the same in selectors, so that the API server spares Reckon the rest, and
the rest never waits for Reckon. A rule is not asked about:

- what the settings' scope leaves to others. Under a namespace selector, that is also every object
  that has no namespace;
- system namespaces, a status, a deletion, or an object that is being deleted;
- a kind whose integration is off;
- an update that leaves the spec, labels and annotations alone, such as a finalizer's removal;
- an object without one of the rule's labels. The queue label is not needed where every job is
  managed, or where there is a LocalQueue named `default`. Some labels may be on its namespace.
"""

from collections.abc import Mapping

from reckon.connectors.client import Json
from reckon.connectors.jobs import names
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.census import is_enabled
from reckon.connectors.kinds import POD
from reckon.connectors.webhooks.hook import Context, Hook
from reckon.events.observations import NamespaceSeen
from reckon.events.queues import LocalQueueSeen
from reckon.events.settings import Settings
from reckon.projections.matching import meets_all

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")
CAPTURING_QUEUE = "default"


def namespace_labels(obj: Json, context: Context) -> Mapping[str, str]:
    """A namespace that the watch has not brought yet is known by its name alone."""
    name = obj["metadata"].get("namespace", "")
    namespace = context.find(NamespaceSeen, name)
    return namespace.labels if namespace else {"kubernetes.io/metadata.name": name}


def is_ours(hook: Hook, settings: Settings) -> bool:
    """Whether the scope has any use for it."""
    scope = settings.scope
    return hook.duty in (None, *scope.duties) and (hook.kind.namespaced or not scope.namespaces)


def is_on(hook: Hook, settings: Settings) -> bool:
    """Not for a kind of job whose integration the settings leave out."""
    if hook.frameworks:
        return any(is_enabled(each, settings) for each in hook.frameworks)
    adapter = BY_KEY.get(hook.kind.key) if names.QUEUE in hook.labels else None
    return adapter is None or is_enabled(adapter.framework, settings)


def labels_asked(hook: Hook, settings: Settings) -> tuple[str, ...]:
    """With `pod` off, only the pods of marked templates are managed, whatever queue others name."""
    if hook.kind == POD and not is_enabled("pod", settings):
        return tuple(label for label in hook.labels if label != names.QUEUE)
    return hook.labels


def concerns(hook: Hook, obj: Json, old: Json | None, context: Context) -> bool:
    namespace = obj["metadata"].get("namespace", "")
    if namespace in SYSTEM_NAMESPACES or obj["metadata"].get("deletionTimestamp"):
        return False
    if old is not None and (not hook.updates or _substance(old) == _substance(obj)):
        return False
    if not is_ours(hook, context.settings):
        return False
    selector = context.settings.scope.namespaces
    if selector and not meets_all(namespace_labels(obj, context), selector):
        return False
    if not hook.labels:
        return True
    if not is_on(hook, context.settings):
        return False
    labels = labels_asked(hook, context.settings)
    if any(label in _labels(each) for label in labels for each in (obj, old or obj)):
        return True
    if hook.namespace_label and namespace_labels(obj, context).get(hook.namespace_label) == "true":
        return True
    return names.QUEUE in labels and bool(
        context.settings.jobs.manage_all or context.find(LocalQueueSeen, CAPTURING_QUEUE, namespace)
    )


def _labels(obj: Json) -> Json:
    return obj["metadata"].get("labels") or {}


def _substance(obj: Json) -> tuple[object, ...]:
    return obj.get("spec"), _labels(obj), obj["metadata"].get("annotations") or {}
