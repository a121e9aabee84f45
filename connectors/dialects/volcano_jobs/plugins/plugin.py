"""What a job plugin is, and the edits that plugins make to a pod."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.plugins.flags import Flags
from reckon.connectors.dialects.volcano_jobs.spec import Job
from reckon.connectors.kinds import Kind
from reckon.events.batch import Replica


class Fixture(NamedTuple):
    """An object that lives for one run of a job."""

    kind: Kind
    body: Json
    needs_keys: bool = False  # A key pair is added to its `data` when it is created.


class Plugin:
    def __init__(self, job: Job, arguments: Sequence[str]) -> None:
        """Raises `ValueError` if the arguments make no sense, or do not fit the job."""
        self.job = job
        self.configure(Flags(arguments))

    def configure(self, flags: Flags) -> None:
        pass

    def fixtures(self) -> list[Fixture]:
        return []

    def shape(self, pod: Json, replica: Replica) -> None:
        """Edit a pod that is about to be created."""


def every_container(pod: Json) -> list[Json]:
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def add(holders: Iterable[Json], field: str, *entries: Json) -> None:
    for holder in holders:
        holder[field] = [*holder.get(field, ()), *entries]


def set_env(containers: Iterable[Json], **values: object) -> None:
    add(containers, "env", *({"name": name, "value": str(value)} for name, value in values.items()))


def open_port(containers: Iterable[Json], name: str, port: int) -> None:
    for container in containers:
        if all(each.get("containerPort") != port for each in container.get("ports", ())):
            add([container], "ports", {"name": name, "containerPort": port})


def mount(pod: Json, name: str, source: Json, **where: str) -> None:
    add([pod["spec"]], "volumes", {"name": name} | source)
    add(every_container(pod), "volumeMounts", {"name": name} | where)
