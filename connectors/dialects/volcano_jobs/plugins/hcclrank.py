"""`hcclrank`: each pod's rank, in the annotation that Ascend's tools read."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Plugin,
)
from reckon.events.batch import Replica

RANK = "hccl/rankIndex"


class HcclRank(Plugin):
    def configure(self, flags: Flags) -> None:
        master = flags.text("master", "master")
        masters = task.replicas if (task := self.job.task(master)) else 0
        self._first_ranks = {flags.text("worker", "worker"): masters, master: 0}

    def shape(self, pod: Json, replica: Replica) -> None:
        variables = (each for c in pod["spec"]["containers"] for each in c.get("env", ()))
        rank = next((each.get("value") for each in variables if each.get("name") == "RANK"), None)
        if not rank and replica.task in self._first_ranks:
            rank = str(self._first_ranks[replica.task] + replica.index)
        annotations = pod["metadata"]["annotations"]
        if rank and not annotations.get(RANK):
            annotations[RANK] = rank
