"""Every step is tried on a scratch server first, so that wrong input is refused before a run."""

from collections.abc import Callable
from itertools import groupby

from reckon.connectors.client import Json
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.dialects.volcano_jobs.pods import pods_for
from reckon.connectors.dialects.volcano_jobs.spec import defaulted
from reckon.connectors.kinds import POD, PRIORITY_CLASS, QUEUE, RUNTIME_CLASS, Kind
from reckon.connectors.manifests import FieldPath
from reckon.connectors.simulated.api.refusals import InvalidError, checked
from reckon.connectors.simulated.api.served import WORKLOADS
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.controllers.pod_owner import pod_from
from reckon.connectors.simulated.objects import namespace_of
from reckon.connectors.simulated.scenario.answers import check_answer, is_answer
from reckon.connectors.simulated.scenario.entries import Entry, Key, blamed_on
from reckon.connectors.simulated.scenario.steps import Kubectl, Step
from reckon.connectors.webhooks.rules.share_queues import check_place_in_tree
from reckon.events.batch import BatchJobSeen, Replica
from reckon.events.settings import Settings

_NORMALIZERS = {dialect.kind: dialect.normalize for dialect in DIALECTS}
# The field of a pod that names each class, and the one that the class would fill in.
_CLASSES: tuple[tuple[Kind, str, Json], ...] = (
    (PRIORITY_CLASS, "priorityClassName", {"priority": 0}),
    (RUNTIME_CLASS, "runtimeClassName", {"overhead": {}}),
)


def rehearse(steps: list[Step], start_ms: int, settings: Settings, member: str) -> None:
    server = ApiServer(lambda: start_ms, settings, member=member)
    kubectl = Kubectl(server)
    named = {step.entry.key for step in steps}
    for _, at_one_time in groupby(steps, key=lambda step: step.after_ms):
        queues = []
        for step in at_one_time:
            entry = step.entry
            if not step.deletes:
                _try(server, kubectl, entry, named)
                queues += [entry] if entry.kind == QUEUE else []
            elif current := server.store.get(*entry.key):
                server.store.remove(entry.kind, current)
        _try_tree(server, queues)


def _try(server: ApiServer, kubectl: Kubectl, entry: Entry, named: set[Key]) -> None:
    with blamed_on(entry.document):
        if is_answer(entry):
            check_answer(entry)
            return
        stored = kubectl.apply(entry)
        if entry.kind in _NORMALIZERS:
            seen = checked(_NORMALIZERS[entry.kind], stored)
            if isinstance(seen, BatchJobSeen):
                _try_tasks(server, stored, seen)
        if entry.kind in WORKLOADS:
            _try_template(server, entry, stored, named)


def _try_tree(server: ApiServer, queues: list[Entry]) -> None:
    """Once all are there, so that their order is free. An export may be a part of a tree."""
    for entry in queues:
        if "uid" not in entry.body["metadata"] and (stored := server.store.get(*entry.key)):
            with blamed_on(entry.document):
                server.webhooks.ask(check_place_in_tree, stored, None)


def _try_tasks(server: ApiServer, obj: Json, job: BatchJobSeen) -> None:
    """A class may be missing: Volcano admits such a job, and its pods are refused later."""
    firsts = [Replica(task.name, 0) for task in job.tasks]
    for index, pod in enumerate(pods_for(defaulted(obj), job.state, firsts) if firsts else ()):
        _try_pod(server, job.namespace, pod, lambda _: True, ("spec", "tasks", index, "template"))


def _try_template(server: ApiServer, entry: Entry, workload: Json, named: set[Key]) -> None:
    """A class may be missing if it comes later, or if the workload is part of an export."""
    exported = "uid" in entry.body["metadata"] or entry.implied_uid
    pod, path = pod_from(workload, {}, {}), ("spec", "template")
    _try_pod(server, namespace_of(workload), pod, lambda key: bool(exported) or key in named, path)


def _try_pod(
    server: ApiServer, namespace: str, pod: Json, may_lack: Callable[[Key], bool], path: FieldPath
) -> None:
    pod["metadata"] = pod["metadata"] | {"name": None, "generateName": "trial-"}
    for kind, field, filled in _CLASSES:
        key = kind, "", pod["spec"].get(field, "")
        if may_lack(key) and not server.store.get(*key):
            pod["spec"] = filled | pod["spec"]
    try:
        checked(_NORMALIZERS[POD], server.admitted(POD, namespace, pod, as_it_stands=True))
    except InvalidError as error:
        raise error.within(*path) from None
