"""Gating the pods that are to wait for quota, and Kueue's refusals of them."""

from reckon.connectors.client import Json
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.groups.marks import PLUGINS_LABEL
from reckon.connectors.dns_names import SUBDOMAIN
from reckon.connectors.jobs import census, names, templates
from reckon.connectors.jobs.adapter import UNREADABLE
from reckon.connectors.jobs.reading import problem_of
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.kinds import POD
from reckon.connectors.pod_jobs import bodies, marks, parents
from reckon.connectors.webhooks.hook import Context, Hook, Refusal
from reckon.connectors.webhooks.rules import jobs
from reckon.connectors.webhooks.rules.scheduler_name import name_scheduler
from reckon.events.pod_jobs import ReplicatedSeen

_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")


def _default(pod: Json, old: Json | None, context: Context) -> None:
    if old is not None or _is_child(pod):
        return
    framework = names.annotations_of(pod).get(marks.PARENT)
    parent = next((each for each in parents.PARENTS if each.framework == framework), None)
    if parent and not census.is_enabled(parent.framework, context.settings):
        return
    if framework is None and not _is_managed(pod, context):
        return
    templates.remove(pod, templates.marks(pod))  # It may be a copy of one that has run.
    labels, notes = (_part(pod, name) for name in ("labels", "annotations"))
    if parent and parent is not parents.DEPLOYMENTS:
        _join_group(pod, parent, context)
    labels[marks.MANAGED] = "true"
    notes.setdefault(marks.ROLE, marks.role_hash(pod["spec"]))
    if marks.INDEX_LABEL in notes:
        labels[marks.INDEX] = labels.get(notes[marks.INDEX_LABEL], "")
    templates.add(pod, Additions(scheduling_gates=marks.GATES))
    name_scheduler(pod, context.settings)


def _part(obj: Json, name: str) -> dict[str, str]:
    found: dict[str, str] = obj["metadata"].get(name) or {}
    obj["metadata"][name] = found
    return found


def _controller(pod: Json) -> Json:
    owners = pod["metadata"].get("ownerReferences") or ()
    return next((each for each in owners if each.get("controller")), {})


def _is_child(pod: Json) -> bool:
    """Of a job that has been started, and so has quota already."""
    copied = marks.MANAGED in names.labels_of(pod) and not _controller(pod)
    return names.WORKLOAD in names.annotations_of(pod) and not copied


def _names_a_group(pod: Json) -> bool:
    labelled = PLUGINS_LABEL in names.labels_of(pod)
    annotated = volcano.GROUP_NAME in names.annotations_of(pod)
    return labelled or annotated or bool((pod.get("spec") or {}).get("schedulingGroup"))


def _is_managed(pod: Json, context: Context) -> bool:
    """One that names no queue is left to its job, or to its PodGroup, if it has either."""
    settings = context.settings
    if not census.is_enabled("pod", settings) or not jobs.in_managed_namespace(pod, context):
        return False
    belongs = census.owning_job(pod, settings) or _names_a_group(pod)
    if belongs and not names.labels_of(pod).get(names.QUEUE):
        return False
    jobs.default_labels(pod, context)
    return census.asks_for_quota(pod, settings)


def _join_group(pod: Json, parent: parents.Parent, context: Context) -> None:
    """Its controller tries again if it is refused."""
    labels, notes = pod["metadata"]["labels"], pod["metadata"]["annotations"]
    leads = parent is parents.LEADER_WORKER_SETS
    name = labels.get(parents.SET_NAME, "") if leads else _controller(pod).get("name", "")
    seen = context.find(ReplicatedSeen, name, pod["metadata"].get("namespace", ""))
    if seen is None or seen.kind != parent.kind.key:
        cause = f"there is no managed {parent.kind.name} {name!r:.80} for this pod"
        raise Refusal(cause, (*_ANNOTATIONS, marks.PARENT))
    uid = seen.uid if leads else _controller(pod)["uid"]
    notes[marks.GROUP] = notes[names.PREBUILT] = parents.ticket_name(
        parent, name, uid, _group_index(pod, name) if leads else 0
    )
    notes[marks.TOTAL], notes[marks.SERVING] = str(max(1, sum(seen.roles.values()))), "true"
    notes[marks.ROLE] = marks.MAIN
    if parents.LEADER in seen.roles:
        notes[marks.ROLE] = parents.WORKER if parents.LEADER_NAME in notes else parents.LEADER
    if not leads:
        notes[marks.FAST], notes[marks.INDEX_LABEL] = "true", parents.POD_INDEX
    inherited = {names.QUEUE: seen.terms.queue, names.PRIORITY_CLASS: seen.terms.priority_class}
    labels |= {key: value for key, value in inherited.items() if value}


def _group_index(pod: Json, set_name: str) -> str:
    """A leader gets its label from its operator's webhook, which may be asked after ours."""
    from_name: str = pod["metadata"].get("name", "").removeprefix(f"{set_name}-").partition("-")[0]
    return names.labels_of(pod).get(parents.GROUP_INDEX) or from_name


def _check(pod: Json, old: Json | None, context: Context) -> None:
    if not any(marks.MANAGED in names.labels_of(each) for each in (pod, old) if each):
        return
    if names.labels_of(pod).get(marks.MANAGED) != "true":
        raise Refusal("managed label value can only be 'true'", (*_LABELS, marks.MANAGED))
    jobs.check_labels(pod, old)
    if names.is_elastic(pod):
        raise Refusal("a Pod cannot be elastic", (*_ANNOTATIONS, names.ELASTIC))
    _check_group(pod)
    if old is not None:
        _check_update(pod, old)
        return
    try:
        jobs.check_pod_sets(pod, [bodies.pod_set(marks.MAIN, pod, marks.total_count(pod) or 1)])
    except UNREADABLE as error:
        raise Refusal(problem_of(error), ("spec",)) from None


def _check_group(pod: Json) -> None:
    group, counted = marks.group_name(pod), marks.TOTAL in names.annotations_of(pod)
    if bool(group) != counted:
        cause = f"both the '{marks.TOTAL}' annotation and the '{marks.GROUP}' label should be set"
        raise Refusal(cause, (*_LABELS, marks.GROUP) if counted else (*_ANNOTATIONS, marks.TOTAL))
    if not group:
        return
    if not SUBDOMAIN.fullmatch(group):
        raise Refusal(f"{group!r:.80} is not a DNS name in lower case", (*_LABELS, marks.GROUP))
    if not marks.total_count(pod):
        raise Refusal("should be a whole number greater than 0", (*_ANNOTATIONS, marks.TOTAL))
    if names.prebuilt_name(pod) not in ("", group):
        raise Refusal("prebuilt workload and pod group should be equal", (*_LABELS, names.PREBUILT))


def _check_update(pod: Json, old: Json) -> None:
    before, after = names.annotations_of(old), names.annotations_of(pod)
    if marks.group_name(old) != marks.group_name(pod):
        raise Refusal("is immutable", (*_LABELS, marks.GROUP))
    if names.prebuilt_name(old) != names.prebuilt_name(pod):
        raise Refusal("is immutable", (*_LABELS, names.PREBUILT))
    if marks.ROLE in before and before[marks.ROLE] != after.get(marks.ROLE):
        raise Refusal("is immutable", (*_ANNOTATIONS, marks.ROLE))
    final = [each.get(marks.RETRIABLE) == "false" for each in (before, after)]
    if marks.group_name(pod) and final == [True, False]:
        cause = "unretriable pod group can't be converted to retriable"
        raise Refusal(cause, (*_ANNOTATIONS, marks.RETRIABLE))
    for key in () if marks.is_gated(old) else (names.QUEUE, names.MAX_RUN):
        if names.labels_of(old).get(key) != names.labels_of(pod).get(key):
            raise Refusal("is immutable once the pod has been started", (*_LABELS, key))


_FRAMEWORKS = ("pod", *(each.framework for each in parents.PARENTS))

HOOKS = (
    Hook(POD, _default, _check, (names.QUEUE, marks.MANAGED), again=True, frameworks=_FRAMEWORKS),
)
