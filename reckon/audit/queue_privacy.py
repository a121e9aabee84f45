"""Which queues are other teams'. They have no namespace, but most are named after their team.

A sentence names a queue only after the word for its kind, which is how it is found there.
"""

import re

from reckon.events.observations import GroupSeen, PodSeen, Seen
from reckon.events.queues import LocalQueueSeen, QuotaQueueSeen, ShareQueueSeen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob

_KINDS = ("queue", "clusterqueue")
_MENTION = re.compile(r"\b((?:cluster)?queue[ /])([\w.-]*\w)", re.IGNORECASE)


class ForeignQueues:
    """All that it has learnt of, but for parents and those that the asker's own objects name."""

    def __init__(self) -> None:
        self.open = {"default", "root"}
        self._known: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._known and name not in self.open

    def learn(self, seen: Seen) -> None:
        """Only of objects that the asker may see."""
        match seen:
            case ShareQueueSeen():
                self._known.add(seen.name)
                self.open.add(seen.parent)
            case QuotaQueueSeen():
                self._known.add(seen.name)
            case LocalQueueSeen() | GroupSeen():
                self.open.add(seen.queue)
            case PodSeen():
                self.open.add(seen.membership.queue)
            case WorkloadSeen() if seen.admission:
                self.open.add(seen.admission.queue)
            case _ if isinstance(seen, AnyJob) and seen.route:
                self.open.add(seen.route.share_queue)

    def named_by(self, kind: object, field: object, value: object) -> bool:
        """Whether this field of something of this kind is the name of one."""
        naming = field in ("queue", "share_queue") or (
            field == "name" and str(kind).lower() in _KINDS
        )
        return naming and value in self

    def replaced(self, text: str, stand_in: str) -> str:
        return _MENTION.sub(lambda m: m[1] + stand_in if m[2] in self else m[0], text)
