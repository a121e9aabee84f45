"""Kubernetes' own Job: the one kind that can be admitted in part."""

import re

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import TRUE
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet, Progress, with_ending
from reckon.connectors.kinds import JOB
from reckon.connectors.webhooks.hook import Refusal

MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
COMPLETIONS_FOLLOW = "kueue.x-k8s.io/job-completions-equal-parallelism"
INDEX_LABEL = "batch.kubernetes.io/job-completion-index"

_MAIN = "main"
_FALSE = ("0", "f", "F", "false", "False", "FALSE")


def pod_count(spec: Json) -> int:
    """How many pods a Job with this spec runs at once."""
    parallelism, completions = _parallelism(spec), spec.get("completions")
    return parallelism if completions is None else min(parallelism, int(completions))


def _parallelism(spec: Json) -> int:
    return 1 if spec.get("parallelism") is None else int(spec["parallelism"])


def _pod_sets(job: Json, _: Find) -> list[PodSet]:
    spec = job["spec"]
    return [PodSet(_MAIN, spec["template"], pod_count(spec), _minimum(job), INDEX_LABEL)]


def _minimum(job: Json) -> int | None:
    text = names.annotations_of(job).get(MIN_PARALLELISM, "")
    return int(text) if re.fullmatch(r"\+?[0-9]{1,9}", text) and int(text) else None


def _completions_follow(job: Json) -> bool:
    return names.annotations_of(job).get(COMPLETIONS_FOLLOW) in TRUE


def _set_count(job: Json, _: str, count: int) -> None:
    job["spec"]["parallelism"] = count
    if _completions_follow(job):
        job["spec"]["completions"] = count


def _progress(job: Json) -> Progress:
    spec, status = job["spec"], job.get("status") or {}
    count, uncounted = pod_count(spec), status.get("uncountedTerminatedPods") or {}
    good = status.get("ready", 0) + status.get("succeeded", 0) + len(uncounted.get("succeeded", ()))
    completions = spec.get("completions", _parallelism(spec))
    left = max(0, completions - _done(spec, status, completions))
    progress = Progress(
        active=bool(status.get("active")),
        ready=good >= count,
        reclaimable={_MAIN: count - left} if _parallelism(spec) > 1 and left < count else {},
    )
    return with_ending(progress, job, "Complete")


def _done(spec: Json, status: Json, completions: int) -> int:
    """An index is done when it has failed for good, too. None is in both lists."""
    if spec.get("completionMode") != "Indexed":
        return int(status.get("succeeded", 0))
    text = f"{status.get('completedIndexes', '')},{status.get('failedIndexes', '')}"
    runs = (run.split("-") for run in text.split(",") if run)
    return sum(max(0, min(int(run[-1]) + 1, completions) - int(run[0])) for run in runs)


def _check(job: Json, old: Json | None) -> None:
    annotations = names.annotations_of(job)
    stated = annotations.get(MIN_PARALLELISM)
    if stated is not None and (not old or stated != names.annotations_of(old).get(MIN_PARALLELISM)):
        _check_minimum(job)
    if COMPLETIONS_FOLLOW in annotations:
        _check_completions(job)
    if old and not old["spec"].get("suspend"):
        _check_running(job, old)


def _check_minimum(job: Json) -> None:
    path, count = ("metadata", "annotations", MIN_PARALLELISM), pod_count(job["spec"])
    if not 0 < (_minimum(job) or 0) < count:
        raise Refusal(f"should be a number above 0 and below the Job's {count} pods", path)
    if names.is_elastic(job):
        raise Refusal("partial admission and elastic job cannot be used together", path)


def _check_completions(job: Json) -> None:
    path, spec = ("metadata", "annotations", COMPLETIONS_FOLLOW), job["spec"]
    if names.annotations_of(job)[COMPLETIONS_FOLLOW] not in (*TRUE, *_FALSE):
        raise Refusal("should be true or false", path)
    if _completions_follow(job) and spec.get("completionMode") != "Indexed":
        raise Refusal("should not be enabled for NonIndexed jobs", path)
    if _completions_follow(job) and spec.get("completions", 1) != _parallelism(spec):
        cause = f"should be equal to parallelism when {COMPLETIONS_FOLLOW} is true"
        raise Refusal(cause, ("spec", "completions"))


def _check_running(job: Json, old: Json) -> None:
    before, after = names.annotations_of(old), names.annotations_of(job)
    ours = before.get(names.STARTED) != after.get(names.STARTED)
    resized = _parallelism(old["spec"]) != _parallelism(job["spec"])
    if MIN_PARALLELISM in before and resized and not ours:
        cause = "cannot change when partial admission is enabled and the job is not suspended"
        raise Refusal(cause, ("spec", "parallelism"))
    if not job["spec"].get("suspend") and _completions_follow(old) != _completions_follow(job):
        path = ("metadata", "annotations", COMPLETIONS_FOLLOW)
        raise Refusal("is immutable while the job is not suspended", path)


ADAPTER = Adapter(
    "batch/job",
    JOB,
    ("spec", "suspend"),
    _pod_sets,
    _progress,
    set_count=_set_count,
    elastic=True,
    generated_labels=("job-name", "controller-uid", "batch.kubernetes.io/controller-uid"),
    check=_check,
    locked_while_active=True,
    locking_status=("startTime",),
)
