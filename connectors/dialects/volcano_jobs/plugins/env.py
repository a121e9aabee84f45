"""`env`: tells each pod its index."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Plugin,
    every_container,
    set_env,
)
from reckon.events.batch import Replica


class Env(Plugin):
    def shape(self, pod: Json, replica: Replica) -> None:
        set_env(every_container(pod), VK_TASK_INDEX=replica.index, VC_TASK_INDEX=replica.index)
