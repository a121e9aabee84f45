"""The StatefulSet controller. A changed template applies to new pods only, as with `OnDelete`."""

from collections import defaultdict
from dataclasses import dataclass

from reckon.connectors.client import Json
from reckon.connectors.kinds import POD, STATEFUL_SET
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.controllers.pod_owner import Brood, PodOwner
from reckon.connectors.simulated.objects import (
    dig,
    has_ended,
    is_dying,
    name_of,
    namespace_of,
    uid_of,
)


@dataclass
class _Progress:
    """How many ordinals need no second look, so that a pod starting costs one step."""

    generation: int = 0
    settled: int = 0


class StatefulSets(PodOwner):
    kind = STATEFUL_SET

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._progress: defaultdict[str, _Progress] = defaultdict(_Progress)
        self.store.listen([POD], self._on_end)

    def _on_end(self, write: Write) -> None:
        """Whoever owned the pod, its name may be one that a set is waiting for."""
        pod = write.latest
        if write.new is None or has_ended(pod) or is_dying(pod):
            prefix, _, ordinal = name_of(pod).rpartition("-")
            found = self.store.get(STATEFUL_SET, namespace_of(pod), prefix)
            if found and ordinal.isdecimal() and int(ordinal) in _ordinals(found):
                progress = self._progress[uid_of(found)]
                progress.settled = min(progress.settled, _ordinals(found).index(int(ordinal)))
                self.wake([uid_of(found)])

    def reconcile(self, stateful_set: Json) -> int | None:
        if is_dying(stateful_set):
            return None
        brood, progress = self.broods[uid_of(stateful_set)], self._progress[uid_of(stateful_set)]
        ordinals = _ordinals(stateful_set)
        if progress.generation != stateful_set["metadata"]["generation"]:
            progress.generation, progress.settled = stateful_set["metadata"]["generation"], 0
            names = {f"{name_of(stateful_set)}-{ordinal}" for ordinal in ordinals}
            self.shed(brood, [pod for pod in brood.active.values() if name_of(pod) not in names])
        paused_until_ms = self.pause_after_losses(brood)
        ordered = stateful_set["spec"].get("podManagementPolicy") != "Parallel"
        for ordinal in () if paused_until_ms else ordinals[progress.settled :]:
            if not self._fill(stateful_set, brood, ordinal, ordered):
                break
            progress.settled += 1
        self.report_replicas(stateful_set, brood)
        return paused_until_ms

    def _fill(self, stateful_set: Json, brood: Brood, ordinal: int, ordered: bool) -> bool:
        """See that this ordinal has a pod, and say whether the next may have one."""
        name = f"{name_of(stateful_set)}-{ordinal}"
        pod = self.store.get(POD, namespace_of(stateful_set), name)
        if pod is None:
            labels = {
                "statefulset.kubernetes.io/pod-name": name,
                "apps.kubernetes.io/pod-index": str(ordinal),
            }
            return self.create_pod(stateful_set, labels, {}, {"name": name}) and not ordered
        if has_ended(pod) and not is_dying(pod):
            self.shed(brood, [pod])
            return False
        return not ordered or (pod["status"]["phase"] == "Running" and not is_dying(pod))


def _ordinals(stateful_set: Json) -> range:
    first = dig(stateful_set, "spec", "ordinals", "start") or 0
    return range(first, first + stateful_set["spec"]["replicas"])
