"""Status as a whole value: setting one condition among others', and the patch between two."""

from collections.abc import Mapping

from reckon.connectors.client import Json
from reckon.connectors.dialects.groups.names import KINDS as GROUPS
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    LOCAL_QUEUE,
    MEMBER_CLUSTER,
    MULTIKUEUE_CLUSTER,
    QUEUE,
    WORKLOAD,
)
from reckon.events.reasons import amount

LONGEST_MESSAGE = 32_768
# Others write to their status too, so the mirror keeps it for us to edit.
EDITED_KINDS = {
    kind.key
    for kind in (
        *(ADMISSION_CHECK, WORKLOAD, CLUSTER_QUEUE, LOCAL_QUEUE, COHORT, QUEUE, *GROUPS),
        *(MEMBER_CLUSTER, MULTIKUEUE_CLUSTER),
    )
}


class Status:
    """A copy of an object's status, to be edited. Nested values are replaced, never changed."""

    def __init__(self, found: Json, generation: int, now_ms: int, api_version: str) -> None:
        self.fields = dict(found)
        self.now_ms = now_ms
        self.version = api_version.rpartition("/")[2]
        self._found = found
        self._generation = generation

    def condition(self, kind: str, holds: bool = True) -> Json | None:
        """The condition of this type, if it is there and says so."""
        each = (c for c in self.fields.get("conditions") or () if c["type"] == kind)
        return next((c for c in each if c["status"] == str(holds)), None)

    def set_condition(self, kind: str, holds: bool, reason: str, message: str) -> None:
        """Its time moves only when it turns from true to false, or back."""
        same = self.condition(kind, holds) or {}
        new = {
            "type": kind,
            "status": str(holds),
            "reason": reason,
            "message": message[:LONGEST_MESSAGE],
            "lastTransitionTime": same.get("lastTransitionTime") or timestamp(self.now_ms),
            "observedGeneration": self._generation,
        }
        by_type = {each["type"]: each for each in self.fields.get("conditions") or ()}
        by_type[kind] = by_type.get(kind, {}) | new  # It may have fields that we do not know.
        self.fields["conditions"] = list(by_type.values())

    def patch(self) -> Json:
        """The JSON merge patch that makes the edits. Empty if they changed nothing."""
        return difference(self._found, self.fields)


def quantities(units: Mapping[str, int]) -> Json:
    return {resource: amount(resource, count) for resource, count in units.items()}


def difference(old: Json, new: Json) -> Json:
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key)
        if value != before:
            nested = isinstance(before, dict) and isinstance(value, dict)
            patch[key] = difference(old[key], value) if nested else value
    return patch
