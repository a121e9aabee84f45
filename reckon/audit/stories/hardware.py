"""What failing hardware, and the wait for more of it, have to do with a workload."""

from collections.abc import Iterator

from reckon.audit.phrases import counted, some
from reckon.audit.times import format_time
from reckon.engine.diagnosis import Diagnosis
from reckon.projections.cluster import Cluster
from reckon.projections.node_waits import awaits_nodes, more_nodes_would_help, nodes_due_ms
from reckon.projections.standing import MOST_VOLUME_FAILURES, let_down_by_volumes
from reckon.projections.start_failures import Suspect
from reckon.projections.workloads import Workload

MOST_AVOIDED_TOLD = 5


def hardware_lines(cluster: Cluster, workload: Workload, diagnosis: Diagnosis) -> Iterator[str]:
    yield from _vacancies(workload)
    yield from _start_failures(cluster, workload)
    if names := sorted(pod.seen.name for pod in let_down_by_volumes(workload)):
        yield (
            f"It evicts nobody, since the volumes of {some(names)} have failed at least"
            f" {MOST_VOLUME_FAILURES} times. Once the storage is mended, delete"
            f" {'those pods' if names[1:] else 'that pod'} to let it preempt again."
        )
    if awaits_nodes(cluster, workload) and more_nodes_would_help(diagnosis.lack):
        due_ms = nodes_due_ms(cluster, workload)
        until = f" until {format_time(due_ms)}" if due_ms else ""
        yield f"Its queue waits for new nodes{until}, and only then may preempt for it."


def _vacancies(workload: Workload) -> Iterator[str]:
    if (vacancies := workload.vacancies) is None:
        return
    absent, seats = vacancies.absent, workload.seats
    if struck := sorted({each.pod.node for each in absent.values() if each.moved}):
        yield f"It has lost hardware on {some(struck)}."
    if nodes := sorted({seats[uid].node for uid in absent if uid in seats}):
        until = format_time(vacancies.until_ms)
        yield f"Room for the pods that it lost is kept on {some(nodes)} until {until}."
    if homeless := sum(uid not in seats for uid in absent):
        yield f"No room was found beside the rest of it for {counted(homeless, 'lost pod')}."


def _start_failures(cluster: Cluster, workload: Workload) -> Iterator[str]:
    failures, suspects = cluster.start_failures, cluster.start_failures.of(workload)
    avoided = [(each, due_ms) for each in suspects if (due_ms := failures.avoided_until_ms(each))]
    avoided.sort(key=lambda pair: (pair[0].device is not None, _named(pair[0])))
    for suspect, until_ms in avoided[:MOST_AVOIDED_TOLD]:
        yield (
            f"It avoids {_named(suspect)} until {format_time(until_ms)}, having failed to start"
            f" there {counted(suspect.failures, 'time')}."
        )
    if len(avoided) > MOST_AVOIDED_TOLD:
        yield f"It avoids {len(avoided) - MOST_AVOIDED_TOLD} more nodes or devices."
    if doubted := {s.node for s in suspects} - {s.node for s, _ in avoided if s.device is None}:
        yield f"It has failed to start on {some(sorted(doubted))}, so it prefers other nodes."


def _named(suspect: Suspect) -> str:
    return f"device {suspect.device}" if suspect.device else f"node {suspect.node}"
