"""Who places a managed pod. It must be settled at creation, since it cannot be changed later."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import PodSpec
from reckon.connectors.dialects.pods import DEFAULT_SCHEDULER, unbuilt_constraints
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.events.settings import Settings


def name_scheduler(pod: Json, settings: Settings) -> None:
    """A pod that names another keeps it. So does one that only the default scheduler can place."""
    spec = pod["spec"]
    unnamed = spec.get("schedulerName") in (None, "", DEFAULT_SCHEDULER)
    if unnamed and not any(unbuilt_constraints(read(without_nulls(spec), PodSpec))):
        spec["schedulerName"] = settings.scheduler_names[0]
