"""Who carries out each step of a job's lifecycle."""

from reckon.connectors.applying import (
    copies,
    incidents,
    jobs,
    originals,
    pins,
    pod_jobs,
    provisioning,
    ticket_steps,
    volcano_flows,
    volcano_jobs,
)
from reckon.connectors.applying.step_writer import Writers

WRITERS: Writers = {
    **copies.WRITERS,
    **incidents.WRITERS,
    **jobs.WRITERS,
    **originals.WRITERS,
    **pins.WRITERS,
    **pod_jobs.WRITERS,
    **provisioning.WRITERS,
    **ticket_steps.WRITERS,
    **volcano_flows.WRITERS,
    **volcano_jobs.WRITERS,
}
