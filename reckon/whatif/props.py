"""The skeletons for a replay, with what the rest of the record has shown about them."""

from collections import Counter, defaultdict, deque

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.volcano import GANG_OWNERS, GROUP_MINIMUM
from reckon.connectors.dispatch.routing import portable_of
from reckon.connectors.jobs import names, templates
from reckon.connectors.jobs.batch import INDEX_LABEL
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.simulated import annotations
from reckon.connectors.simulated.api.names import Names, derived_suffix, derived_uid
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.skeletons.catalog import skeleton
from reckon.connectors.skeletons.fields import duration
from reckon.connectors.skeletons.kin import Kin
from reckon.events.batch import BatchJobSeen
from reckon.events.devices import ClaimSeen, SliceSeen
from reckon.events.job_status import Tally
from reckon.events.jobs import Ending, JobSeen
from reckon.events.observations import ENDED_PHASES, Grouping, GroupSeen, PodPhase, PodSeen, Seen
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.provisioning import ProvisionSeen
from reckon.events.volumes import VolumeClaimSeen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.federation.tickets import ticket_name
from reckon.whatif.lives import Fate, Life
from reckon.whatif.script import Script, Sent

_MADE = {
    PodSeen: kinds.POD,
    ClaimSeen: kinds.RESOURCE_CLAIM,
    VolumeClaimSeen: kinds.VOLUME_CLAIM,
    GroupSeen: kinds.POD_GROUP,
    WorkloadSeen: kinds.WORKLOAD,
    JobSeen: kinds.JOB,
    BatchJobSeen: kinds.VOLCANO_JOB,
}
_SUFFIX_LENGTH = 5
_NEVER = 2**31 - 1


class RecordedNames(Names):
    """What is made anew gets the name and the UID that it had, so that ties break as they did."""

    def __init__(self, script: Script) -> None:
        super().__init__(script.fork.cluster if script.fork.member else "")
        self._salt = script.fork.time_ms
        self._recorded_uids: defaultdict[tuple[str, ...], deque[str]] = defaultdict(deque)
        self._recorded_names: defaultdict[tuple[str, ...], deque[str]] = defaultdict(deque)
        for uid, seen in script.first.items():
            if uid not in script.standing and type(seen) in _MADE and script.is_made(seen):
                kind, namespace = _MADE[type(seen)], getattr(seen, "namespace", "")
                self._recorded_uids[kind.key, namespace, seen.name].append(uid)
                prefix = seen.name[:-_SUFFIX_LENGTH]
                self._recorded_names[kind.name, namespace, prefix].append(seen.name)

    def uid(self, kind: str, namespace: str, name: str) -> str:
        recorded = self._recorded_uids.get((kind, namespace, name))
        if recorded:
            return recorded.popleft()
        return derived_uid(self._salt, super().uid(kind, namespace, name))

    def generate(self, kind: str, namespace: str, prefix: str) -> str:
        usual = super().generate(kind, namespace, prefix)
        stem = usual[:-_SUFFIX_LENGTH]
        recorded = self._recorded_names.get((kind, namespace, stem))
        return recorded.popleft() if recorded else stem + derived_suffix(self._salt, usual)


class Props:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._kin = Kin(script.first.values())
        self._lives_of: defaultdict[str, list[Life]] = defaultdict(list)
        for life in script.lives:
            if owner := life.first.controller:
                self._lives_of[owner.uid].append(life)

    def manifest(self, seen: Seen) -> Json | None:
        if isinstance(seen, ProvisionSeen):
            return None  # Reckon asks again, and its check is answered as it was.
        if isinstance(seen, WorkloadSeen) and seen.owner and self._script.is_operated(seen):
            # Its job is not in the replay, and the ticket must not be taken for an orphan.
            owner = replace(seen.owner, uid=derived_uid(seen.owner.uid))
            seen = replace(seen, owner=owner)
        body = skeleton(seen, self._kin)
        if body and isinstance(seen, AnyJob):
            _name_its_guest(seen, body)
        return body and merged(body, self._hindsight(seen, body))

    def owner(self, pod: PodSeen) -> Json | None:
        """The controller that is asked for the size of this pod's gang, if any is."""
        owner = pod.controller
        if owner is None or pod.membership.grouping is not Grouping.BY_OWNER:
            return None
        group = self._kin.groups.get((pod.namespace, pod.membership.group))
        notes = {GROUP_MINIMUM: str(group.minimum.count if group else 1), annotations.INERT: "true"}
        kind = GANG_OWNERS[owner.api_version, owner.kind]
        place = {"namespace": pod.namespace, "name": owner.name, "uid": owner.uid}
        return {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": place | {"annotations": notes},
            "spec": {"template": {"spec": {}}},
        }

    def _hindsight(self, seen: Seen, body: Json) -> Json:
        match seen:
            case JobSeen() if sent := self._script.sent.get(
                seen.copy.origin if seen.copy else seen.uid
            ):
                return {"spec": self._sent_spec(seen, sent)} | self._done(seen)
            case JobSeen():
                return {"spec": self._job_spec(seen, body)}
            case PodSeen() if INDEX_LABEL in seen.labels:  # Its controller reads the annotation.
                return _noted({INDEX_LABEL: seen.labels[INDEX_LABEL]})
            case ReplicatedSeen():
                return _noted({annotations.INERT: "true"})
            case SliceSeen() if any(each.binding_conditions for each in seen.devices):
                return _noted(self._binding(seen))
            case WorkloadSeen(owner=None):
                grace = duration(seen.stop_ms or None)
                return _noted({annotations.RUN: self._ticket_run(seen), annotations.GRACE: grace})
        return {}

    def _binding(self, seen: SliceSeen) -> Json:
        """A pool that was asked and never answered stays silent."""
        pool, bindings = (seen.driver, seen.pool), self._script.bindings
        if pool not in bindings and pool in self._script.asked_pools:
            return {annotations.BIND_OUTCOME: "silent"}
        took_ms, failed = bindings.get(pool, (0, False))
        outcome = "failed" if failed else "ready"
        return {annotations.BIND_AFTER: duration(took_ms), annotations.BIND_OUTCOME: outcome}

    def _ticket_run(self, ticket: WorkloadSeen) -> str | None:
        """Less what it has run already."""
        script = self._script
        tenure = script.tenures.get(ticket.uid)
        if tenure is None or tenure.run_ms is None:
            return None
        runs = ticket.admitted and ticket.evicted_ms is None
        elapsed_ms = script.fork.time_ms - ticket.admitted_ms if runs else 0
        return duration(max(0, tenure.run_ms - elapsed_ms))

    def _job_spec(self, job: JobSeen, body: Json) -> Json:
        """It has as much work as its pods were seen to take up, and fails only if it did."""
        first, last = self._script.first[job.uid], self._script.last[job.uid]
        assert isinstance(first, JobSeen)
        assert isinstance(last, JobSeen)
        lives = self._lives_of[job.uid]
        tries = Counter(map(_try, (e for e in lives if e.first.phase is not PodPhase.SUCCEEDED)))
        standing = job.uid in self._script.standing and skeleton(first, self._kin)
        done = standing.get("status", {}).get("succeeded", 0) if standing else 0
        widest = max(each.count for each in (*first.pod_sets, *last.pod_sets))
        least = standing["spec"]["completions"] if standing and first.reclaimable else widest
        failed = last.ending is Ending.FAILED
        return {
            "completions": max(least, done + tries["work"]),
            "backoffLimit": max(0, tries["failure"] - 1) if failed else _NEVER,
        }

    def _sent_spec(self, job: JobSeen, sent: Sent) -> Json:
        """Each copy goes on from the one before, so the last has counted all that was done."""
        tally = next(iter(sent.copy.status.tallies), Tally())
        begun = sum(
            e.run_ms is None and not e.successor and e.first.phase not in ENDED_PHASES
            for e in sent.lives
        )
        failed = any(each.type == "Failed" and each.holds for each in sent.copy.status.conditions)
        indexed = any(INDEX_LABEL in each.first.labels for each in sent.lives)
        return {
            "completions": max(job.pod_sets[0].count, tally.succeeded + begun),
            "backoffLimit": max(0, tally.failed - 1) if failed else _NEVER,
            "completionMode": "Indexed" if indexed else None,
        }

    def _done(self, job: JobSeen) -> Json:
        """The next copy goes on from the hub's status, which the log has only as the last's."""
        status = self._script.progress.get(job.uid)
        if not (status and status.tallies):
            return {}
        done = present(
            succeeded=status.tallies[0].succeeded, completedIndexes=status.completed_indexes
        )
        return {"status": done}


def _name_its_guest(job: AnyJob, body: Json) -> None:
    """As a copy's templates do, or its next pods would be taken for the member's own work."""
    if job.copy and (portable := portable_of(body)):
        ticket = ticket_name(job.name, job.copy.origin, job.copy.attempt)
        for each in portable.pod_sets(body):
            marks = Additions({names.POD_SET: each.name}, {names.WORKLOAD: ticket})
            templates.add(each.template, marks)


def _try(life: Life) -> str:
    if life.fate is Fate.ENDED and life.last.phase is PodPhase.FAILED:
        return "failure" if life.successor or life.run_ms is not None else "earlier failure"
    replaced = life.fate is not Fate.ENDED and (life.successor or life.first.terminating)
    return "interruption" if replaced else "work"


def _noted(notes: Json) -> Json:
    return {"metadata": {"annotations": notes}}
