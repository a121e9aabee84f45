"""What all the objects that are made for a Job have in common."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.spec import Job
from reckon.connectors.kinds import VOLCANO_JOB, Kind


def owned(job: Job, kind: Kind, name: str, **fields: object) -> Json:
    owner = {"apiVersion": VOLCANO_JOB.api_version, "kind": VOLCANO_JOB.name, "name": job.name}
    control = {"uid": job.metadata.uid, "controller": True, "blockOwnerDeletion": True}
    place = {"namespace": job.metadata.namespace, "name": name}
    metadata = place | {"ownerReferences": [owner | control]}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def pod_labels(job: Job) -> dict[str, str]:
    return {"volcano.sh/job-name": job.name, "volcano.sh/job-namespace": job.metadata.namespace}


def is_owned(obj: Json, job_uid: str) -> bool:
    owners = obj["metadata"].get("ownerReferences", ())
    return any(owner.get("controller") and owner.get("uid") == job_uid for owner in owners)
