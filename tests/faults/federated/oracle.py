"""What must hold of all the API servers together. It reads neither the log nor Reckon's state."""

from collections import Counter
from functools import partial

from reckon.connectors import kinds
from tests.faults import story as single
from tests.faults.federated.story import BOLD, JOB, QUEUE, QUOTED
from tests.faults.network import sender
from tests.faults.oracle import cpus, dying, holds, name, node, occupies, status

JOBS = kinds.JOB, kinds.VOLCANO_JOB


class Onlooker:
    def __init__(self, run, hub, members):
        """The stores of the hub, and of the members by name."""
        self._run, self._hub, self._members = run, hub, members
        self._successes = Counter()  # Of pods, by job.
        self.homes = {}  # The members in which each job has run.
        hub.listen(JOBS, self._on_job)
        hub.listen([kinds.POD], lambda write: run.fail(f"the hub has a pod {name(write.latest)}"))
        for member, store in members.items():
            store.listen([kinds.POD], partial(self._on_pod, member))

    def _on_pod(self, member, write):
        old, pod = write.old or {}, write.latest
        self._successes[mark(pod, JOB)] += _succeeded(pod) and not _succeeded(old)
        if node(pod) and not node(old):
            self.homes.setdefault(mark(pod, JOB), set()).add(member)
            for problem in () if mark(pod, BOLD) else self._started(member, pod):
                self._run.fail(f"{name(pod)} in {member} {problem}")

    def _started(self, member, pod):
        running = [
            (cluster, each)
            for cluster, store in self._members.items()
            for each in store.all(kinds.POD)
            if occupies(each) and not mark(each, BOLD)
        ]
        for cluster, other in running:  # One that is being deleted still runs.
            same_copy = cluster == member and _owner(other) == _owner(pod)
            if mark(other, JOB) == mark(pod, JOB) and not same_copy:
                yield f"runs twice: {name(other)} runs in {cluster}"
        queue = mark(pod, QUEUE)
        used = sum(cpus(p) for _, p in running if mark(p, QUEUE) == queue and not dying(p))
        if used > (2 * single.QUOTA if queue == QUOTED else single.CAPABILITY):
            yield f"took the queue {queue} past its limit in all members together"

    def _on_job(self, write):
        job = write.latest
        if write.new is None and sender.get():
            self._run.fail(f"the job {name(job)} was lost: Reckon deleted it from the hub")
        if is_complete(job) and self._successes[name(job)] < _size(job):
            self._run.fail(f"the job {name(job)} was lost: it is complete, and its pods never were")


def mark(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def is_complete(job):
    state = status(job).get("state")
    return state.get("phase") == "Completed" if state else holds(job, "Complete")


def _succeeded(pod):
    return status(pod).get("phase") == "Succeeded"


def _owner(pod):
    return pod["metadata"]["ownerReferences"][0]["uid"]


def _size(job):
    return job["spec"].get("completions") or job["spec"]["tasks"][0]["replicas"]
