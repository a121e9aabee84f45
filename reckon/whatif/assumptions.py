"""What a replay has to take for granted, said only where this record calls for it."""

from collections import Counter
from collections.abc import Iterator

from reckon.audit.phrases import counted
from reckon.connectors.skeletons.catalog import WITHOUT_SKELETON
from reckon.events.devices import SliceSeen
from reckon.events.jobs import JobSeen
from reckon.events.observations import ENDED_PHASES, PodSeen
from reckon.events.workloads import WorkloadSeen
from reckon.whatif.script import Script
from reckon.whatif.troupe import Troupe

MOST_REFUSALS_SHOWN = 3


def assumptions(troupe: Troupe, until_ms: int, refusals: Counter[str]) -> list[str]:
    said = [
        "Work arrives when it did, runs as long as it did, and starts afresh if it is evicted.",
    ]
    for name, script in troupe.scripts.items():
        where = f"In {name}: " if troupe.members else ""
        said += (where + each for each in (*_about_pods(script), *_about_others(script)))
    said += _about_members(troupe)
    if until_ms > troupe.main.end_ms:
        said.append("Nothing arrives after the end of the record.")
    if refusals:
        first = "; ".join(list(refusals)[:MOST_REFUSALS_SHOWN])
        said.append(f"The simulated cluster refused {counted(len(refusals), 'object')}: {first}")
    return said


def _about_pods(script: Script) -> Iterator[str]:
    lives = [each for each in script.lives if each.first.phase not in ENDED_PHASES]
    unseen = [each for each in lives if each.final is each and each.run_ms is None]
    endless = sum(script.lives.run_ms(each, script.end_ms) is None for each in unseen)
    if endless:
        yield f"Never seen to end, so run until deleted: {counted(endless, 'pod')}."
    if guessed := len(unseen) - endless:
        yield f"Never seen to end, so run as long as their peers: {counted(guessed, 'pod')}."
    pods = [each.first for each in lives if not script.is_made(each.first)]
    if any(pod.controller for pod in pods):
        yield "A controller replaces an evicted pod as it did, or else at once, and never gives up."
    if bare := sum(pod.controller is None for pod in pods):
        yield f"Without a controller, and so lost if evicted: {counted(bare, 'pod')}."
    served = script.fork.settings.scheduler_names
    if others := sum(pod.scheduler not in served for pod in pods):
        yield f"Bound by others as recorded, even to a full node: {counted(others, 'pod')}."
    if held := sum(bool(pod.unsupported) and _is_new(pod, script) for pod in pods):
        yield f"Left pending, for a constraint that Reckon lacks: {counted(held, 'pod')}."
    if script.fork.shadow:
        yield "The other scheduler's evictions look like deletions, and are replayed as such."


def _is_new(pod: PodSeen, script: Script) -> bool:
    return not pod.node or pod.uid not in script.standing


def _about_others(script: Script) -> Iterator[str]:
    objects = script.last.values()
    tickets = [each for each in objects if isinstance(each, WorkloadSeen)]
    if endless := sum(not (each.owner or each.finished) for each in tickets):
        yield f"Never seen to end, so run until deleted: {counted(endless, 'Workload')}."
    if operated := sum(map(script.is_operated, tickets)):
        yield f"Played without their operator, by their recorded pods: {counted(operated, 'job')}."
    if any(each.checks for each in tickets):
        yield "Admission checks answer as they did, after as long, and nodes come when they came."
    if any(isinstance(each, WITHOUT_SKELETON) for each in objects):
        yield "The jobs of CronJobs and JobFlows arrive when they did, whatever came before them."
    slices = (each for each in objects if isinstance(each, SliceSeen))
    if any(device.binding_conditions for each in slices for device in each.devices):
        yield "A pool's devices bind, or fail to, as the first of them did."


def _about_members(troupe: Troupe) -> Iterator[str]:
    hub, start_ms = troupe.main, troupe.fork.time_ms
    if troupe.members:
        yield "A hub's job runs as long in any member, and finds its Secrets and its data there."
    if troupe.refusals:
        yield "A member that turned a job down does so again, until the time when it took it."
    if any(ms > start_ms and not there for own in troupe.presence.values() for ms, there in own):
        yield "Members fall silent and return when they did. What ended meanwhile ran until then."
    for name in sorted(troupe.lost):
        yield f"Work that was submitted straight to {name} is lost with it, and is not counted."
    routed = (each for each in hub.first.values() if isinstance(each, JobSeen) and each.route)
    if left_out := sum(not hub.is_simulated(each.uid) for each in routed):
        yield f"Left out, since no member has their operator: {counted(left_out, 'federated job')}."
