"""`tensorflow`: `TF_CONFIG`, for a job of more than one pod."""

from functools import cached_property

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Plugin,
    set_env,
)
from reckon.events.batch import Replica

_ROLES = ("ps", "worker", "chief", "evaluator")


class TensorFlow(Plugin):
    def configure(self, flags: Flags) -> None:
        self._roles = {flags.text(role, role): role for role in _ROLES}  # By task.
        self._port = flags.port("port", 2222)

    def shape(self, pod: Json, replica: Replica) -> None:
        if [task.replicas for task in self.job.spec.tasks] != [1]:
            own = {"type": self._roles.get(replica.task, replica.task), "index": replica.index}
            config = msgspec.json.encode({"cluster": self._cluster, "task": own})
            set_env(pod["spec"]["containers"], TF_CONFIG=config.decode())

    @cached_property
    def _cluster(self) -> dict[str, list[str]]:
        return {
            role: [f"{self.job.host(task, index)}:{self._port}" for index in range(task.replicas)]
            for name, role in self._roles.items()
            if (task := self.job.task(name)) and task.replicas
        }
