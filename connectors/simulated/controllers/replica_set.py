"""The ReplicaSet controller."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import REPLICA_SET
from reckon.connectors.simulated.controllers.pod_owner import PodOwner, least_missed
from reckon.connectors.simulated.objects import is_dying, uid_of


class ReplicaSets(PodOwner):
    kind = REPLICA_SET

    def reconcile(self, replica_set: Json) -> int | None:
        if is_dying(replica_set):
            return None
        brood = self.broods[uid_of(replica_set)]
        wanted = replica_set["spec"]["replicas"]
        paused_until_ms = self.pause_after_losses(brood)
        self.shed(brood, least_missed(brood, len(brood.active) - wanted))
        for _ in range(0 if paused_until_ms else wanted - len(brood.active)):
            if not self.create_pod(replica_set, {}, {}, {}):
                break
        self.report_replicas(replica_set, brood)
        return paused_until_ms
