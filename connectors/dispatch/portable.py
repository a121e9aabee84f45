"""All that dispatch must know of a kind of job.

To add a kind, write a `Portable` in a file of its own and list it in `catalog.py`. As with an
`Adapter`, its functions may index freely, and are given copies wherever they may change something.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.classes import MULTIKUEUE
from reckon.connectors.dialects.status import Status
from reckon.connectors.dispatch.needs import Need
from reckon.connectors.jobs.adapter import Adapter, PodSet, find_nothing
from reckon.connectors.kinds import Kind
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobStatus

_MANAGED_BY = "managedBy"

# It gets the status of the hub's job, that job, and what its copy says.
WriteStatus = Callable[[Status, Json, CopyStatus], None]


class Switch(NamedTuple):
    is_on: Callable[[Json], bool]
    turn: Callable[[Json, bool], None]


class Portable(NamedTuple):
    kind: Kind
    pod_sets: Callable[[Json], Sequence[PodSet]]  # With the job's own templates.
    routed: Switch  # It is for a member, and nothing runs it where it is.
    held: Switch  # It is a copy that has not been started.
    read_status: Callable[[Json], JobStatus]
    write_status: WriteStatus

    # The rest is optional.
    adapt: Callable[[Json], None] | None = None  # What else makes the job fit to be a copy.
    head_start: Callable[[Json], Json] | None = None  # The status that a new copy goes on from.
    needs: Callable[[Json], Iterable[Need]] | None = None  # Besides what its templates name.
    provided: Callable[[Json], Iterable[Need]] | None = None  # Its controller makes these.


def of_adapter(
    adapter: Adapter,
    controller: str,
    read_status: Callable[[Json], JobStatus],
    write_status: WriteStatus,
) -> Portable:
    """For a kind that has `managedBy` beside its `suspend`. Left out, that means `controller`.

    The operators accept no other name there than their own and MultiKueue's.
    """
    holder = partial(_holder, adapter.suspend[:-1])

    def route(job: Json, routed: bool) -> None:
        """A job that names a third controller stays that one's."""
        adapter.set_suspended(job, adapter.is_suspended(job))  # So that the holder exists.
        if not routed:
            holder(job).pop(_MANAGED_BY, None)
        elif holder(job).get(_MANAGED_BY) in (None, controller):
            holder(job)[_MANAGED_BY] = MULTIKUEUE

    return Portable(
        adapter.kind,
        lambda job: adapter.pod_sets(job, find_nothing),
        Switch(lambda job: holder(job).get(_MANAGED_BY) == MULTIKUEUE, route),
        Switch(adapter.is_suspended, adapter.set_suspended),
        read_status,
        write_status,
    )


def _holder(path: tuple[str, ...], job: Json) -> Json:
    for name in path:
        job = job.get(name) or {}
    return job
