"""From an allocated device to the slice that publishes it, and from a pool to its claims."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import RESOURCE_CLAIM, RESOURCE_SLICE
from reckon.connectors.simulated.api.devices import results_of
from reckon.connectors.simulated.api.store import Index, Store


class Inventory:
    def __init__(self, store: Store) -> None:
        self._slices = Index(store, [RESOURCE_SLICE], _published)
        self._claims = Index(store, [RESOURCE_CLAIM], _allocated)

    def find(self, result: Json) -> tuple[Json, Json] | None:
        """The newest slice that has this allocation result's device, and the device."""
        slices = self._slices.objects((result["driver"], result["pool"], result["device"]))
        if not slices:
            return None
        newest = max(slices, key=lambda found: found["spec"]["pool"].get("generation", 0))
        return newest, next(d for d in newest["spec"]["devices"] if d["name"] == result["device"])

    def claims_on(self, driver: str, pool: str) -> list[str]:
        """The UIDs of the claims that hold devices there. An empty name stands for any."""
        return self._claims.uids((driver, pool))


def _published(found: Json) -> list[tuple[str, str, str]]:
    spec = found["spec"]
    return [(spec["driver"], spec["pool"]["name"], d["name"]) for d in spec.get("devices", ())]


def _allocated(claim: Json) -> list[tuple[str, str]]:
    return [
        (driver, pool)
        for result in results_of(claim)
        for driver in (result["driver"], "")
        for pool in (result["pool"], "")
    ]
