"""`mpi`: tells the master its workers' hosts, and opens the ssh port."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Plugin,
    every_container,
    open_port,
    set_env,
)
from reckon.events.batch import Replica


class Mpi(Plugin):
    def configure(self, flags: Flags) -> None:
        self._master = flags.text("master", "master")
        self._workers = self.job.task(flags.text("worker", "worker"))
        self._port = flags.port("port", 22)
        if not self.job.task(self._master):
            raise ValueError("the mpi master task was not found; name it with --master")

    def shape(self, pod: Json, replica: Replica) -> None:
        open_port(every_container(pod), "mpijob-port", self._port)
        if replica.task == self._master and self._workers:
            set_env(every_container(pod), MPI_HOST=",".join(self.job.hosts(self._workers)))
