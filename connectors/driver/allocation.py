"""One driver's part of a claim's allocation."""

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Wire, read, without_nulls


class Result(Wire):
    request: str
    driver: str
    pool: str
    device: str
    admin_access: bool = False
    share_id: str = msgspec.field(default="", name="shareID")
    consumed_capacity: dict[str, str] = msgspec.field(default_factory=dict)
    binding_conditions: tuple[str, ...] = ()

    @property
    def parent_request(self) -> str:
        """What a container calls the request: it cannot name one of `firstAvailable`."""
        return self.request.partition("/")[0]

    def excludes(self, other: "Result") -> bool:
        return (
            self.device == other.device
            and not (self.admin_access or other.admin_access)
            and not (self.share_id and other.share_id)
        )


def results_of(claim: Json, driver: str) -> list[Result]:
    # Kubernetes 1.32 spells an unset `adminAccess` as null.
    found = without_nulls(_allocated(claim).get("results") or [])
    return [read(result, Result) for result in found if result["driver"] == driver]


def parameters_of(claim: Json, result: Result) -> list[Json]:
    """The opaque parameters that apply to a result, the class's before the claim's."""
    names = {result.request, result.parent_request}
    return [
        config["opaque"]["parameters"]
        for config in _allocated(claim).get("config", ())
        if config.get("opaque", {}).get("driver") == result.driver
        and (not config.get("requests") or names.intersection(config["requests"]))
    ]


def _allocated(claim: Json) -> Json:
    devices: Json = claim.get("status", {}).get("allocation", {}).get("devices", {})
    return devices
