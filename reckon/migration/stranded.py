"""Pending pods that name a scheduler that is about to be no more. A pod's name for it is final.

A pod whose controller will make another is deleted. A bare one can be made again as a copy. Any
other is left, since deleting it could fail or restart pods that run.
"""

import base64
import json
from collections.abc import AsyncIterator, Collection, Sequence
from copy import deepcopy
from functools import partial

from reckon.connectors import kinds
from reckon.connectors.applying.gateway import FENCE
from reckon.connectors.client import CONFLICT, ApiError, Client, Json
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.pods import DEFAULT_SCHEDULER
from reckon.connectors.jobs import templates
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.names import annotations_of, labels_of
from reckon.connectors.kinds import POD, SECRET, kind_key
from reckon.connectors.pod_jobs import marks, parents
from reckon.connectors.webhooks.registrar import find
from reckon.migration import record
from reckon.migration.changes import Change, Left, again, edit, remove, subject_of
from reckon.migration.held import KUEUE_GATES, Gates
from reckon.migration.leftovers import fence

# The Job controller counts a pod that is deleted as a failure, unless it has lost its finalizer.
_FINALIZERS = ("batch.kubernetes.io/job-tracking", marks.MANAGED)
_OPERATED = (each.kind for each in BY_KEY.values())
_REPLACING = {
    kind.key: kind
    for kind in (
        *(kinds.JOB, kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.DAEMON_SET),
        *(each for each in _OPERATED if each.group == "kubeflow.org" or each.name == "RayCluster"),
    )
}
# Between its deletion and its creation, a copy is kept in a Secret, since a pod may hold some.
_COPY = "reckon.dev/pod-copy"
_COPIES = SECRET._replace(selector=f"metadata.namespace={record.NAMESPACE},type={_COPY}")


class Stranded:
    def __init__(
        self, client: Client, names: Collection[str], gates: Gates, recreate: bool
    ) -> None:
        self._client = client
        self._names = names
        self._gates = gates
        self._recreate = recreate
        self._owners: dict[str, Json | None] = {}
        # To come once the peer's webhooks are back, so that no replacement slips past its queue.
        self.deletions: list[Change] = []

    async def plan(self, pods: Sequence[Json]) -> AsyncIterator[Change | Left]:
        """`pods` are all that have not ended."""
        begun = set()
        for secret in (await self._client.list(_COPIES)).items:
            copy = json.loads(base64.b64decode(secret["data"]["pod"]))
            begun.add(uid := secret["metadata"]["name"].removeprefix("reckon-pod-"))
            yield self._recreation(uid, copy)
        running = {_replica(pod) for pod in pods if pod["spec"].get("nodeName")} - {None}
        for pod in pods:
            spec, subject = pod["spec"], subject_of(POD, pod)
            waits = spec.get("schedulerName") in self._names and not spec.get("nodeName")
            if not waits or pod["metadata"]["uid"] in begun:
                continue
            if why := await self._obstacle(pod, running):
                yield Left(subject, f"waits for the scheduler {spec['schedulerName']}: {why}")
            elif owner := _controller(pod):
                if _unguarded(pod):
                    unguard = partial(edit, self._client, POD, pod, _unguarded)
                    yield Change(subject, "made safe to delete", unguard)
                deed = f"deleted, for its {owner['kind']} to replace"
                self.deletions.append(Change(subject, deed, partial(self._delete, pod)))
            else:
                yield self._recreation(pod["metadata"]["uid"], self._copy(pod))

    async def _obstacle(self, pod: Json, running: Collection[object]) -> str:
        if foreign := sorted(_finalizers(pod) - set(_FINALIZERS)):
            return f"it has the finalizer {foreign[0]}, so replace it yourself"
        if (owner := _controller(pod)) is None:
            return "" if self._recreate else "submit it again, or use --recreate-pods"
        its = f"its {owner['kind']} {owner['name']}"
        kind = _REPLACING.get(kind_key(owner["apiVersion"], owner["kind"]))
        if kind is None or _replica(pod) in running:
            return f"{its} may fail or restart if it is deleted, so that is for you to do"
        if owner["uid"] not in self._owners:
            served = kind._replace(api_version=owner["apiVersion"])
            metadata = owner | {"namespace": pod["metadata"]["namespace"]}
            self._owners[owner["uid"]] = await again(self._client, served, {"metadata": metadata})
        if self._is_named((self._owners[owner["uid"]] or {}).get("spec")):
            return f"{its} names that scheduler too; change it there"
        return ""

    def _is_named(self, part: object) -> bool:
        if isinstance(part, dict):
            return part.get("schedulerName") in tuple(self._names) or self._is_named(
                [*part.values()]
            )
        return isinstance(part, list) and any(map(self._is_named, part))

    async def _delete(self, pod: Json) -> bool:
        """False if it has been bound after all."""
        found = await edit(self._client, POD, pod, _unguarded)
        if found and found["spec"].get("nodeName"):
            return False
        await remove(self._client, POD, pod)
        return True

    def _copy(self, pod: Json) -> Json:
        """One that waited for quota must do so again, since its Workload goes with the original."""
        metadata = pod["metadata"]
        kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
        copy = {"apiVersion": POD.api_version, "kind": POD.name, "spec": pod["spec"]}
        copy = deepcopy(copy | {"metadata": {k: metadata[k] for k in kept if k in metadata}})
        annotations_of(copy).pop(FENCE, None)
        in_gang = volcano.GROUP_NAME in annotations_of(pod)
        copy["spec"]["schedulerName"] = volcano.SCHEDULER if in_gang else DEFAULT_SCHEDULER
        if self._gates is Gates.LIFTED:
            templates.remove(copy, KUEUE_GATES)
        elif self._gates is Gates.FOR_KUEUE and marks.MANAGED in labels_of(pod):
            templates.remove(copy, templates.marks(copy))
            templates.add(copy, templates.Additions(scheduling_gates=marks.GATES))
            copy["metadata"]["finalizers"] = [marks.MANAGED]
        return copy

    def _recreation(self, uid: str, copy: Json) -> Change:
        deed = f"created again, for {copy['spec']['schedulerName']}"
        return Change(subject_of(POD, copy), deed, partial(self._create_again, uid, copy))

    async def _create_again(self, uid: str, copy: Json) -> None:
        client, name = self._client, f"reckon-pod-{uid}"
        namespace = copy["metadata"]["namespace"]
        original = {"metadata": copy["metadata"] | {"uid": uid}}
        secret = await find(client, SECRET, record.NAMESPACE, name)
        if secret is None:
            if await again(client, POD, original) is None:
                return  # Its user has deleted it meanwhile.
            data = {"pod": base64.b64encode(json.dumps(copy).encode()).decode()}
            header = {"apiVersion": SECRET.api_version, "kind": SECRET.name}
            body = header | {"metadata": {"name": name}, "type": _COPY, "data": data}
            secret = await client.create(SECRET, record.NAMESPACE, body)
        if await self._delete(original):
            try:
                await client.create(POD, namespace, copy)
            except ApiError as error:
                if error.status != CONFLICT or await again(client, POD, original):
                    kept = f"its copy is kept in secret/{name} -n {record.NAMESPACE}"
                    raise ApiError(error.status, f"{error}; {kept}") from error
        await remove(client, SECRET, secret)


def _controller(pod: Json) -> Json | None:
    owners = pod["metadata"].get("ownerReferences") or ()
    return next((each for each in owners if each.get("controller")), None)


def _finalizers(pod: Json) -> set[str]:
    return set(pod["metadata"].get("finalizers") or ())


def _unguarded(pod: Json) -> Json:
    others = sorted(_finalizers(pod) - set(_FINALIZERS))
    if pod["spec"].get("nodeName") or len(others) == len(_finalizers(pod)):
        return fence(pod)
    return {"metadata": fence(pod).get("metadata", {}) | {"finalizers": others or None}}


def _replica(pod: Json) -> tuple[str, ...] | None:
    """Of a LeaderWorkerSet, which restarts all the pods of one when any is deleted."""
    labels = labels_of(pod)
    if parents.SET_NAME not in labels:
        return None
    return (
        pod["metadata"]["namespace"],
        labels[parents.SET_NAME],
        labels.get(parents.GROUP_INDEX, ""),
    )
