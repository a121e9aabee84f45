"""Pods that a selector's error has stopped.

Anyone else who waits needs room to be freed. These can be helped by room being taken, since a
selector is not asked about a device that is in use, nor about those of a node that is full.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from reckon.events.reasons import Reason

if TYPE_CHECKING:
    from reckon.projections.workloads import Pod

SELECTOR_ERROR = "not tried because of a selector's error"
"""How the obstacle begins that records it."""


class Faulted:
    def __init__(self) -> None:
        self._uids: dict[str, None] = {}

    def note(self, pod_uid: str, reason: Reason) -> None:
        if _is_fault(reason):
            self._uids[pod_uid] = None

    def any_left(self, pods: Mapping[str, Pod]) -> bool:
        """Forgets those who have moved on, which changes no later answer."""
        while self._uids:
            uid = next(reversed(self._uids))
            if uid in pods and _is_fault(pods[uid].reason):
                return True
            del self._uids[uid]
        return False


def _is_fault(reason: Reason | None) -> bool:
    return reason is not None and any(o.text.startswith(SELECTOR_ERROR) for o in reason.obstacles)
