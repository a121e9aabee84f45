from tests.jobs.samples import Sample, condition, pod_template
from tests.simulated.scenes import manifest

_SPEC = {"parallelism": 2, "completions": 2, "managedBy": "example.com/nobody"}
_STARTED = {"startTime": "2026-01-01T00:00:00Z"}
_IDLE = {"active": None, "ready": 0}
_COMPLETE = {
    "succeeded": 2,
    "completionTime": "2026-01-01T00:00:00Z",
    "conditions": [condition("SuccessCriteriaMet"), condition("Complete")],
}
_FAILED = {"failed": 2, "conditions": [condition("FailureTarget"), condition("Failed")]}

SAMPLES = [
    Sample(
        job=manifest("batch/v1", "Job", "j", spec=_SPEC | {"template": pod_template()}),
        counts={"main": 2},
        running=_STARTED | {"active": 2, "ready": 2},
        idle=_IDLE,
        succeeded=_STARTED | _IDLE | _COMPLETE,
        failed=_STARTED | _IDLE | _FAILED,
    )
]
