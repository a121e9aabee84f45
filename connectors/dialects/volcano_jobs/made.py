"""What a CronJob, a JobFlow and a JobTemplate have in common."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import SCHEDULER
from reckon.connectors.dialects.wire import Meta, read
from reckon.connectors.kinds import VOLCANO_JOB
from reckon.connectors.manifests.document import dotted
from reckon.connectors.webhooks.hook import Refusal

LONGEST_PROBLEM = 1_000


def identity(obj: Json) -> tuple[str, str, str, str]:
    meta = read(obj["metadata"], Meta)
    return meta.uid, meta.namespace, meta.name, SCHEDULER


def problem(refusal: Refusal) -> str:
    return f"{dotted(refusal.path)}: {refusal}"[:LONGEST_PROBLEM]


def job_of(maker: Json, name: str, spec: Json, labels: Json, annotations: Json) -> Json:
    meta = maker["metadata"]
    owner = {"apiVersion": maker["apiVersion"], "kind": maker["kind"], "name": meta["name"]}
    control = {"uid": meta.get("uid", ""), "controller": True, "blockOwnerDeletion": True}
    metadata = {
        "namespace": meta.get("namespace", ""),
        "name": name,
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": [owner | control],
    }
    kind = {"apiVersion": VOLCANO_JOB.api_version, "kind": VOLCANO_JOB.name}
    return kind | {"metadata": metadata, "spec": spec}
