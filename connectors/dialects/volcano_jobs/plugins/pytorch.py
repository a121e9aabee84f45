"""`pytorch`: the variables that `torch.distributed` reads, for a job with a master task."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Plugin,
    add,
    every_container,
    open_port,
    set_env,
)
from reckon.events.batch import Replica

_WAITER = "wait-for-master"
_WAIT = """\
deadline=$(($(date +%s) + {timeout_s}))
echo "waiting for {host}:{port}"
until nc -z {host} {port} 2>/dev/null || (: >/dev/tcp/{host}/{port}) 2>/dev/null; do
  [ "$(date +%s)" -lt "$deadline" ] || {{ echo "no answer in {timeout_s}s"; exit 1; }}
  sleep 2
done
"""


class PyTorch(Plugin):
    def configure(self, flags: Flags) -> None:
        self._master = self.job.task(flags.text("master", "master"))
        self._worker = flags.text("worker", "worker")
        self._port = flags.port("port", 23_456)
        self._waits = flags.switch("wait-master-enabled", False)
        self._timeout_s = flags.number("wait-master-timeout", 300)
        self._image = flags.text("wait-master-image", "busybox:1.36.1")

    def shape(self, pod: Json, replica: Replica) -> None:
        if self._master is None:
            return
        host, containers = self.job.host(self._master, 0), pod["spec"]["containers"]
        ranks = {self._master.name: 0, self._worker: replica.index + 1}
        size = sum(task.replicas for task in self.job.spec.tasks if task.name in ranks)
        open_port(containers, "pytorchjob-port", self._port)
        set_env(containers, MASTER_ADDR=host, MASTER_PORT=self._port, WORLD_SIZE=size)
        if replica.task in ranks:
            set_env(containers, RANK=ranks[replica.task])
        has_waiter = any(each["name"] == _WAITER for each in every_container(pod))
        if self._waits and replica.task == self._worker and not has_waiter:
            script = _WAIT.format(host=host, port=self._port, timeout_s=self._timeout_s)
            waiter = {"name": _WAITER, "image": self._image, "command": ["sh", "-c", script]}
            add([pod["spec"]], "initContainers", waiter)
