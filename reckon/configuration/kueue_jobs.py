"""The parts of Kueue's Configuration that say which jobs wait for quota."""

from msgspec.structs import replace

from reckon.configuration.section import Section
from reckon.connectors.dialects.wire import LabelSelector
from reckon.connectors.jobs import batch
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.events.settings import Integrations
from reckon.events.values import Operator

# These have no adapter: their pods are gated one by one.
_OF_PODS = ("pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")
_FRAMEWORKS = frozenset((*_OF_PODS, *(adapter.framework for adapter in ADAPTERS)))


def apply(top: Section, jobs: Integrations) -> Integrations:
    manage_all = top.get("manageJobsWithoutQueueName", bool, jobs.manage_all)
    jobs = replace(jobs, manage_all=manage_all)
    if "managedJobsNamespaceSelector" in top:
        key = "managedJobsNamespaceSelector"
        namespaces = top.get(key, LabelSelector).requirements()
        if any(each.operator in (Operator.GT, Operator.LT) for each in namespaces):
            raise top.error(key, "expected In, NotIn, Exists or DoesNotExist")
        jobs = replace(jobs, namespaces=namespaces)
    integrations = top.section("integrations")
    if "frameworks" in integrations:
        frameworks = integrations.get("frameworks", tuple[str, ...])
        if unknown := [name for name in frameworks if name not in _FRAMEWORKS]:
            text = f"integrations: there is no adapter for {', '.join(unknown)}"
            integrations.warn("frameworks", f"{text}, so such jobs run without quota")
        jobs = replace(jobs, frameworks=tuple(sorted(set(frameworks))))
    elif manage_all and jobs.frameworks is None:
        # Kueue's default. With all of them on, every pod of the cluster would be gated.
        jobs = replace(jobs, frameworks=(batch.ADAPTER.framework,))
    copied = integrations.get("labelKeysToCopy", tuple[str, ...], jobs.copied_labels)
    return replace(jobs, copied_labels=copied)
