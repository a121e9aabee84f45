"""Who carries out each step of a job's lifecycle.

A writer may be run again after a crash, so it treats what it finds done already as done. It raises
`Stale` if the cluster has moved on, and `ApiError` or `ValueError` if it is refused.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from reckon.connectors.applying import (
    copies,
    incidents,
    originals,
    pins,
    provisioning,
    ticket_steps,
)
from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.jobs import JOB_WRITERS
from reckon.connectors.applying.notices import Notices
from reckon.connectors.applying.pod_jobs import POD_JOB_WRITERS
from reckon.connectors.applying.volcano_flows import FLOW_WRITERS
from reckon.connectors.applying.volcano_jobs import BATCH_WRITERS
from reckon.events.settings import Settings
from reckon.events.steps import Step

StepWriter = Callable[[Gateway, Notices, Settings, Any], Awaitable[None]]

WRITERS: Mapping[type[Step], StepWriter] = {
    **ticket_steps.WRITERS,
    **provisioning.WRITERS,
    **incidents.WRITERS,
    **copies.WRITERS,
    **originals.WRITERS,
    **JOB_WRITERS,
    **POD_JOB_WRITERS,
    **BATCH_WRITERS,
    **FLOW_WRITERS,
    **pins.WRITERS,
}
