"""Volcano's Job. Its queue and its templates are those of its group and of its pods."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano import WAITING_TIME
from reckon.connectors.dialects.volcano_jobs.status import write_counts, write_state
from reckon.connectors.skeletons import federation, fields, pods
from reckon.connectors.skeletons.kin import Kin
from reckon.connectors.skeletons.templates import IMAGE, template
from reckon.connectors.skeletons.volcano import network
from reckon.events.batch import BatchJobSeen, BatchPolicy, BatchTask
from reckon.events.observations import GroupSeen, Minimum

_PLUGIN = "env"  # Of those that a job may have had, the one that makes no objects.


def job(seen: BatchJobSeen, kin: Kin) -> Json | None:
    if seen.problem:
        return None
    group = kin.groups.get((seen.namespace, seen.group)) or GroupSeen("", "", "", 0, Minimum())
    patience = present(**{WAITING_TIME[0]: fields.duration(group.patience_ms)})
    metadata = {
        "generation": seen.generation,
        "annotations": fields.disruption_notes(group.disruption) | patience,
        "ownerReferences": fields.owners(seen.controller),
        "deletionTimestamp": seen.terminating and fields.LONG_AGO,
    }
    spec = present(
        schedulerName=seen.schedulers[0],
        queue=seen.route.share_queue if seen.route else group.queue,
        priorityClassName=seen.priority_class or group.priority_class,
        networkTopology=network(group.topology),
        minAvailable=seen.minimum,
        minSuccess=seen.min_success,
        maxRetry=seen.max_runs,
        plugins=seen.has_plugins and {_PLUGIN: []},
        policies=list(map(_policy, seen.policies)),
        tasks=[_task(seen, task, group, kin) for task in seen.tasks],
    ) | fields.given(ttlSecondsAfterFinished=seen.ttl_ms and seen.ttl_ms // 1000)
    whole = fields.manifest(kinds.VOLCANO_JOB, seen, metadata, spec=spec, status=_status(seen))
    return federation.marked(whole, seen)


def _task(seen: BatchJobSeen, task: BatchTask, group: GroupSeen, kin: Kin) -> Json:
    written = {"name": task.name, "replicas": task.replicas, "minAvailable": task.minimum}
    return written | present(
        maxRetry=task.max_restarts or -1,
        policies=list(map(_policy, task.policies)),
        dependsOn=present(name=list(task.after), iteration=task.after_any and "any"),
        partitionPolicy=task.partition_size and _partitions(task, group),
        template=_template(seen, task, group, kin),
    )


def _partitions(task: BatchTask, group: GroupSeen) -> Json:
    subgroup = next((each for each in group.subgroups if each.name == task.name), None)
    return present(
        partitionSize=task.partition_size,
        totalPartitions=task.replicas // task.partition_size,
        minPartitions=subgroup and subgroup.minimum,
        networkTopology=subgroup and network(subgroup.topology),
    )


def _template(seen: BatchJobSeen, task: BatchTask, group: GroupSeen, kin: Kin) -> Json:
    """A task that has had no pod is given an even part of what its group asks for."""
    if pod_set := next((each for each in seen.pod_sets if each.name == task.name), None):
        return template(pod_set, task.priority_class)
    own = (
        p for p in kin.pods_of.get(seen.uid, ()) if p.batch and p.batch.replica.task == task.name
    )
    if sample := next(own, None):
        labels = {key: value for key, value in sample.labels.items() if "volcano.sh/" not in key}
        metadata = present(labels=labels, annotations=pods.options(sample))
        spec = pods.spec(sample, kin)
    else:
        asked = {name: n // max(1, seen.minimum) for name, n in group.min_resources.items()}
        requests = fields.quantities({name: n for name, n in asked.items() if name != "pods"})
        container = {"name": "main", "image": IMAGE, "resources": {"requests": requests}}
        metadata, spec = {}, {"restartPolicy": "Never", "containers": [container]}
    return {
        "metadata": metadata,
        "spec": present(**spec | {"priorityClassName": task.priority_class}),
    }


def _policy(policy: BatchPolicy) -> Json:
    return fields.given(
        action=policy.action.value,
        events=[each.value for each in policy.events] or None,
        exitCode=policy.exit_code,
        timeout=fields.duration(policy.timeout_ms),
    )


def _status(seen: BatchJobSeen) -> Json:
    status = Status({}, seen.generation, seen.state.since_ms, kinds.VOLCANO_JOB.api_version)
    if seen.state.phase:
        write_state(status, seen.state, seen.created_ms)
    write_counts(status, seen.counts)
    resources = seen.counts.equipped and {f"plugin-{_PLUGIN}": _PLUGIN}
    return status.fields | present(controlledResources=resources)
