"""A real hub with two real members, their processes, and a witness of what runs where."""

import os
import subprocess
import threading
from contextlib import ExitStack, closing
from itertools import pairwise, product
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from tests.cluster.program import COMMAND, Reckon
from tests.lab import Json, Lab, chart, objects
from tests.lab.kafka import GUEST, Broker
from tests.lab.members import Cable
from tests.lab.process import Process

EXAMPLE = Path(__file__).parents[2] / "examples" / "federation"
MANAGER = "kueue.x-k8s.io/multikueue"
LEASE = "--lease-namespace", "default", "--lease-seconds", 3600  # So that only silence is at work.


def job(name: str, pods: int = 1, prefer: str = "east", **each: object) -> Json:
    body = objects.job(name, pods, {"reckon.dev/cluster-preference": prefer}, **each)
    return body | {"spec": body["spec"] | {"managedBy": MANAGER}}


def live_pods(lab: Lab, name: str) -> list[Json]:
    """Those of a job whose containers may be running."""
    ended = "status.phase!=Succeeded,status.phase!=Failed"
    return lab.api.list(
        "Pod", labelSelector=f"job-name={name}", fieldSelector=f"spec.nodeName!=,{ended}"
    )


class Witness:
    """It asks the API servers alone: whenever a pod is bound, does its job run elsewhere too?"""

    def __init__(self, members: dict[str, Lab], stack: ExitStack) -> None:
        self.twice: set[str] = set()
        self.homes: dict[str, list[str]] = {}  # Where each job has run, in order.
        self._members = members
        for name, lab in members.items():
            watch = lab.api.watch("Pod", fieldSelector="spec.nodeName!=")
            thread = threading.Thread(target=self._follow, args=(name, watch), daemon=True)
            stack.callback(thread.join)
            stack.enter_context(closing(watch))
            thread.start()

    def _follow(self, member, watch) -> None:
        for event in watch:
            name = event["object"]["metadata"].get("labels", {}).get("job-name")
            if name and event["type"] == "ADDED":
                if any(live_pods(lab, name) for n, lab in self._members.items() if n != member):
                    self.twice.add(name)
                homes = self.homes.setdefault(name, [])
                homes += [member] if homes[-1:] != [member] else []


class Federation:
    """Every process has only the rights that the chart gives it. East is behind a cable."""

    def __init__(
        self, reckon: Reckon, hub: Lab, members: dict[str, Lab], folder: Path, stack: ExitStack
    ) -> None:
        self.reckon, self.hub, self.members = reckon, hub, members
        self.kubelets = {name: stack.enter_context(lab.kubelet()) for name, lab in members.items()}
        self.witness = Witness(members, stack)
        self.accounts = {
            name: chart.account(lab, folder / name, "member") for name, lab in members.items()
        }
        self.cable = stack.enter_context(Cable(members["east"]))
        self.cable.reroute(self.accounts["east"])
        self._folder = folder

    def over(self, broker: Broker) -> None:
        """East is let in by the example's ACLs and no others."""
        self.reckon.log = log = broker.new_log()
        _grant(broker, log.rpartition("/")[2], "east")
        account = {"USERNAME": GUEST, "PASSWORD": broker.password, "SASL_MECHANISM": "PLAIN"}
        account["SECURITY_PROTOCOL"] = "SASL_PLAINTEXT"
        self.guest = {f"RECKON_KAFKA_{key}": value for key, value in account.items()}
        self.guest_log = log.replace(broker.address, broker.bare_sasl_address)
        federation = {"members": list(self.members), "namespaces": ["default"]}
        for each in chart.render("kafka", crds=chart.NO_CRDS, federation=federation):
            name = each["metadata"]["name"]
            if name.startswith("reckon-member") and not self.hub.api.find(each["kind"], name):
                self.hub.api.create(each)

    def schedule(self, *flags: object, silence: str = "3s") -> Process:
        """On a busy machine so short a silence also strikes the healthy, which must do no harm."""
        return self.reckon.launch(flags=(*LEASE, *flags), silenceTimeout=silence)

    def connect(self, name: str) -> Process:
        to_hub = self.hub.kubeconfig_of(f"reckon-member-{name}", self._folder / f"{name}-in-hub")
        environment, log = (self.guest, self.guest_log) if name == "east" else ({}, self.reckon.log)
        return self.reckon.spawn(
            *("env", *(f"{key}={value}" for key, value in environment.items())),
            *(*COMMAND, "connect", "--cluster", name, "--log", log, *LEASE),
            *("--kubeconfig", self.accounts[name], "--hub-kubeconfig", to_hub),
        )

    def running(self, name: str) -> dict[str, int]:
        """How many of a job's pods each member has."""
        counts = {member: len(live_pods(lab, name)) for member, lab in self.members.items()}
        return {member: count for member, count in counts.items() if count}

    def copies(self, name: str) -> set[str]:
        return {member for member, lab in self.members.items() if lab.api.find("Job", name)}

    def finish(self, name: str) -> None:
        for member, lab in self.members.items():
            for pod in live_pods(lab, name):
                self.kubelets[member].finish(pod["metadata"]["name"])

    def status(self, name: str) -> Json:
        return self.hub.api.get("Job", name)["status"]

    def has_completed(self, name: str) -> bool:
        conditions = self.status(name).get("conditions", ())
        return any((each["type"], each["status"]) == ("Complete", "True") for each in conditions)


def _grant(broker: Broker, prefix: str, member: str) -> None:
    """Runs the example with `echo` for Kafka's tool, which the lab's jars do not include."""
    script = [EXAMPLE / "kafka-acls.sh", prefix, member, f"User:{GUEST}"]
    said = subprocess.check_output(script, env=os.environ | {"KAFKA_ACLS": "echo"}, text=True)
    acls = []
    for words in map(str.split, said.splitlines()):
        pairs = list(pairwise(words))
        operations = [value for option, value in pairs if option == "--operation"]
        topics = [value for option, value in pairs if option == "--topic"]
        for name, topic in product(operations, topics):
            operation = ACLOperation[name.replace("Configs", "_Configs").upper()]
            pattern = ResourcePattern(ResourceType.TOPIC, topic)
            acls.append(ACL(f"User:{GUEST}", "*", operation, ACLPermissionType.ALLOW, pattern))
    with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
        admin.create_acls(acls)
