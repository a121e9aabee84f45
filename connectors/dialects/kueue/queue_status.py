"""The status of Kueue's ClusterQueue, LocalQueue and Cohort."""

from collections.abc import Sequence

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.workload_status import OLD_VERSION
from reckon.connectors.dialects.status import Status, quantities
from reckon.connectors.dialects.wire import timestamp
from reckon.events.decisions import QueueReported
from reckon.events.queues import Amounts, ResourceGroup
from reckon.events.reasons import amount

MOST_LISTED = 64  # Flavors, and resources of each: the schema refuses more.


def cluster_queue(status: Status, report: QueueReported, groups: Sequence[ResourceGroup]) -> None:
    """Whatever `groups` declare is listed, used or not."""
    figures = report.status
    _activity(status, report, "Can admit new workloads")
    status.fields["flavorsReservation"] = _flavors(figures.reserved, figures.borrowed, groups)
    status.fields["flavorsUsage"] = _flavors(figures.used, figures.used_borrowed, groups)
    cohort(status, report)


def local_queue(status: Status, report: QueueReported, sampled_ms: int) -> None:
    figures = report.status
    _activity(status, report, "Can submit new workloads to localQueue")
    usage = "flavorUsage" if status.version == OLD_VERSION else "flavorsUsage"
    status.fields["flavorsReservation"] = _flavors(figures.reserved)
    status.fields[usage] = _flavors(figures.used)
    status.fields["fairSharing"] = None
    if figures.consumed is not None:
        status.fields["fairSharing"] = {
            "weightedShare": figures.share or 0,
            "admissionFairSharingStatus": {
                "consumedResources": quantities(figures.consumed),
                "lastUpdate": timestamp(sampled_ms),
            },
        }


def cohort(status: Status, report: QueueReported) -> None:
    share = report.status.share
    status.fields["fairSharing"] = None if share is None else {"weightedShare": share}


def _activity(status: Status, report: QueueReported, ready: str) -> None:
    figures = report.status
    message = figures.message if figures.problem else ready
    status.now_ms = report.since_ms
    status.set_condition("Active", not figures.problem, figures.problem or "Ready", message)
    status.fields["pendingWorkloads"] = figures.pending
    status.fields["reservingWorkloads"] = figures.reserving
    status.fields["admittedWorkloads"] = figures.admitted


def _flavors(
    totals: Sequence[Amounts],
    borrowed: Sequence[Amounts] | None = None,
    groups: Sequence[ResourceGroup] = (),
) -> list[Json] | None:
    table: dict[str, dict[str, int]] = {}
    for declared in (flavor for group in groups for flavor in group.flavors):
        table.setdefault(declared.flavor, {}).update({q.resource: 0 for q in declared.quotas})
    for each in totals:
        table.setdefault(each.flavor, {}).update(each.resources)
    lent = {(each.flavor, r): n for each in borrowed or () for r, n in each.resources.items()}

    def row(flavor: str, resource: str) -> Json:
        body = {"name": resource, "total": amount(resource, table[flavor][resource])}
        if borrowed is not None:
            body["borrowed"] = amount(resource, lent.get((flavor, resource), 0))
        return body

    return [
        {"name": flavor, "resources": [row(flavor, r) for r in sorted(table[flavor])[:MOST_LISTED]]}
        for flavor in list(table)[:MOST_LISTED]
    ] or None
