"""Who places a managed pod. It must be settled at creation, since it cannot be changed later."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import PodSpec
from reckon.connectors.dialects.pods import DEFAULT_SCHEDULER, unbuilt_constraints
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.events.settings import Settings


def name_scheduler(pod: Json, settings: Settings) -> None:
    """A pod that names another keeps it. Ours goes to any other that Reckon can place.

    It is taken back too: a later webhook may add a constraint that Reckon does not implement.
    """
    if not settings.scope.places:
        return
    spec, ours = pod["spec"], settings.scheduler_names[0]
    if spec.get("schedulerName") in (None, "", DEFAULT_SCHEDULER, ours):
        unbuilt = any(unbuilt_constraints(read(without_nulls(spec), PodSpec)))
        spec["schedulerName"] = DEFAULT_SCHEDULER if unbuilt else ours
