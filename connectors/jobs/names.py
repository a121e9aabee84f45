"""Kueue's labels and annotations, and the names that it gives to Workloads."""

from hashlib import sha1

from reckon.connectors.client import Json
from reckon.connectors.kinds import Kind

# On a job.
QUEUE = "kueue.x-k8s.io/queue-name"
PRIORITY_CLASS = "kueue.x-k8s.io/priority-class"
MAX_RUN = "kueue.x-k8s.io/max-exec-time-seconds"
PREBUILT = "kueue.x-k8s.io/prebuilt-workload-name"
ELASTIC = "kueue.x-k8s.io/elastic-job"  # Also the gate of its pods.
STOPPING = "kueue.x-k8s.io/stopping"
STARTED = "reckon.dev/started"
GATED_BY = "kueue.x-k8s.io/admission-gated-by"  # These two go on to its Workload.
FOR_PROVISIONING = "provreq.kueue.x-k8s.io/"

# On a Workload.
JOB_UID = "kueue.x-k8s.io/job-uid"

# On a started job's pods.
WORKLOAD = "kueue.x-k8s.io/workload"
POD_SET = "kueue.x-k8s.io/podset"
LOCAL_QUEUE = "kueue.x-k8s.io/local-queue-name"
CLUSTER_QUEUE = "kueue.x-k8s.io/cluster-queue-name"
INDEX_OFFSET = "kueue.x-k8s.io/pod-index-offset"

_LONGEST_PREFIX = 247


def labels_of(obj: Json) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("annotations") or {}


def is_elastic(job: Json) -> bool:
    return annotations_of(job).get(ELASTIC) == "true"


def prebuilt_name(job: Json) -> str:
    return annotations_of(job).get(PREBUILT) or labels_of(job).get(PREBUILT, "")


def max_run_s(job: Json) -> int | None:
    """None too if the label is not a positive number."""
    text = labels_of(job).get(MAX_RUN, "")
    valid = text.isascii() and text.isdecimal() and len(text) < 11 and 0 < int(text) < 2**31
    return int(text) if valid else None


def workload_name(kind: Kind, name: str, uid: str, extra: str = "") -> str:
    """The same as Kueue's, so that either finds what the other has made."""
    parts = (kind.name, kind.group, name, uid, *filter(None, [extra]))
    digest = sha1("\n".join(parts).encode(), usedforsecurity=False).hexdigest()
    prefix = f"{kind.name.lower()}-{name}"[:_LONGEST_PREFIX].rstrip(".")
    return f"{prefix}-{digest[:5]}"
