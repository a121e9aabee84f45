"""`ray`: starts a Ray cluster in place of the commands of its containers, and serves the head."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import ROLE
from reckon.connectors.dialects.volcano_jobs.owned import owned, pod_labels
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Fixture,
    Plugin,
    open_port,
)
from reckon.connectors.kinds import SERVICE
from reckon.events.batch import Replica


class Ray(Plugin):
    def configure(self, flags: Flags) -> None:
        self._head = flags.text("head", "head"), flags.text("headContainer", "head")
        self._worker = flags.text("worker", "worker"), flags.text("workerContainer", "worker")
        self._ports = {
            "gcs": flags.port("port", 6379),
            "dashboard": flags.port("dashboardPort", 8265),
            "client-server": flags.port("clientPort", 10_001),
        }
        if (head := self.job.task(self._head[0])) is None:
            raise ValueError("the ray head task was not found; name it with --head")
        self._head_host = self.job.host(head, 0)

    def fixtures(self) -> list[Fixture]:
        ports = [
            {"name": name, "port": port, "targetPort": name, "protocol": "TCP"}
            for name, port in self._ports.items()
        ]
        spec = {"selector": pod_labels(self.job) | {ROLE: self._head[0]}, "ports": ports}
        return [Fixture(SERVICE, owned(self.job, SERVICE, f"{self.job.name}-head-svc", spec=spec))]

    def shape(self, pod: Json, replica: Replica) -> None:
        gcs, dashboard, client = self._ports.values()
        for container in pod["spec"]["containers"]:
            if (replica.task, container["name"]) == self._head:
                for name, port in self._ports.items():
                    open_port([container], name, port)
                options = (
                    f"--head --block --dashboard-host=0.0.0.0 --port={gcs}"
                    f" --dashboard-port={dashboard} --ray-client-server-port={client}"
                )
            elif (replica.task, container["name"]) == self._worker:
                options = f"--block --address={self._head_host}:{gcs}"
            else:
                continue
            container["command"] = ["sh", "-c", f"ray start {options}"]
