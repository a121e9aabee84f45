"""The members that gangs have lost, and where pods have failed to start."""

from collections.abc import Iterator

from reckon.events.values import Value
from reckon.projections.cluster import Cluster
from reckon.projections.holds import Absence, Vacancies
from reckon.projections.snapshots.values import Kept
from reckon.projections.start_failures import Suspect


class VacanciesKept(Value, frozen=True):
    key: str
    namespace: str
    name: str
    until_ms: int
    stricken: bool
    absent: tuple[Absence, ...]


VALUES = VacanciesKept, Suspect


def keep(cluster: Cluster) -> Iterator[Value]:
    for key, workload in cluster.recovering.items():
        own = workload.vacancies
        assert own is not None
        absent = tuple(own.absent.values())
        yield VacanciesKept(
            key, workload.namespace, workload.name, own.until_ms, own.stricken, absent
        )
    yield from cluster.start_failures


def restore_workloads(cluster: Cluster, kept: Kept) -> None:
    """While a gang is restarted, nothing else may be left of it."""
    for each in kept.all(VacanciesKept):
        cluster.workload(each.key, each.namespace, each.name)


def restore(cluster: Cluster, kept: Kept) -> None:
    for each in kept.all(VacanciesKept):
        workload = cluster.recovering[each.key] = cluster.workloads[each.key]
        workload.vacancies = Vacancies(each.until_ms, each.stricken)
        for absence in each.absent:
            workload.vacancies.absent[absence.pod.uid] = absence
            cluster.census.expect(absence.pod, 1)
    for suspect in kept.all(Suspect):
        own = cluster.start_failures.suspects.setdefault(suspect.lineage, {})
        own[suspect.node, suspect.device] = suspect
    cluster.start_failures.reconsider()
