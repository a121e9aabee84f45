"""`svc`: a DNS name for each pod, the lists of those names, and a fence around the job."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.owned import owned, pod_labels
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import (
    Fixture,
    Plugin,
    add,
    every_container,
    mount,
)
from reckon.connectors.kinds import CONFIG_MAP, NETWORK_POLICY, SERVICE
from reckon.events.batch import Replica

MOUNT_PATH = "/etc/volcano"


class Svc(Plugin):
    def configure(self, flags: Flags) -> None:
        self._publish_unready = flags.switch("publish-not-ready-addresses", False)
        self._fenced = not flags.switch("disable-network-policy", False)
        self._hosts_in_env = flags.switch("inject-hosts-env", True)
        self._map = f"{self.job.name}-svc"

    def fixtures(self) -> list[Fixture]:
        job, own = self.job, {"podSelector": {"matchLabels": pod_labels(self.job)}}
        service: Json = {"clusterIP": "None", "selector": pod_labels(job)}
        service |= {"publishNotReadyAddresses": True} if self._publish_unready else {}
        fence = own | {"ingress": [{"from": [own]}], "policyTypes": ["Ingress"]}
        policy = Fixture(NETWORK_POLICY, owned(job, NETWORK_POLICY, job.name, spec=fence))
        return [
            Fixture(CONFIG_MAP, owned(job, CONFIG_MAP, self._map, data=self._host_lists())),
            Fixture(SERVICE, owned(job, SERVICE, job.name, spec=service)),
            *([policy] if self._fenced else []),
        ]

    def shape(self, pod: Json, replica: Replica) -> None:
        spec = pod["spec"]
        spec["hostname"] = spec.get("hostname") or pod["metadata"]["name"]
        spec["subdomain"] = spec.get("subdomain") or self.job.name
        for task in self.job.spec.tasks if self._hosts_in_env else ():
            for key in _variables(task.name):
                source = {"configMapKeyRef": {"name": self._map, "key": key}}
                add(every_container(pod), "env", {"name": key, "valueFrom": source})
        mount(pod, self._map, {"configMap": {"name": self._map}}, mountPath=MOUNT_PATH)

    def _host_lists(self) -> dict[str, str]:
        data = {}
        for task in self.job.spec.tasks:
            hosts, (listed, counted) = self.job.hosts(task), _variables(task.name)
            data[f"{task.name.replace('-', '_')}.host"] = "\n".join(hosts)
            data |= {listed: ",".join(hosts), counted: str(len(hosts))}
        return data


def _variables(task: str) -> tuple[str, str]:
    name = task.replace("-", "_").upper()
    return f"VC_{name}_HOSTS", f"VC_{name}_NUM"
