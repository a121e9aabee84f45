"""ProvisioningRequestConfigs and ProvisioningRequests, into the log. Parameters stay out of it."""

from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Condition, Count, Meta, Wire, read
from reckon.connectors.kinds import WORKLOAD
from reckon.events.provisioning import Progress, ProvisionConfigSeen, ProvisionSeen
from reckon.events.settings import Backoff
from reckon.events.workloads import LONGEST_NOTE

# `<check>-<attempt>/<digest>`. A long name is cut short, so it cannot always tell the first two.
MADE_FOR = "reckon.dev/made-for"

PRECEDENCE = (
    ("Failed", Progress.FAILED),
    ("CapacityRevoked", Progress.REVOKED),
    ("BookingExpired", Progress.EXPIRED),
    ("Provisioned", Progress.PROVISIONED),
)


class _Retries(Wire):
    backoff_limit_count: Count = 3
    backoff_base_seconds: Count = 60
    backoff_max_seconds: Count = 1800


class _Selector(Wire):
    key: str
    value_from_provisioning_class_detail: str


class _Updates(Wire):
    node_selector: tuple[_Selector, ...] = ()


class ConfigSpec(Wire):
    provisioning_class_name: Annotated[str, msgspec.Meta(min_length=1)]
    parameters: dict[str, str] = field(default_factory=dict)
    managed_resources: tuple[str, ...] = ()
    retry_strategy: _Retries = field(default_factory=_Retries)
    pod_set_updates: _Updates = field(default_factory=_Updates)
    pod_set_merge_policy: (
        Literal["IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"] | None
    ) = None

    @property
    def digest(self) -> str:
        asked = self.provisioning_class_name, sorted(self.parameters.items())
        return sha256(msgspec.json.encode(asked)).hexdigest()[:16]


class Config(Wire):
    metadata: Meta
    spec: ConfigSpec


def normalize_config(obj: Json) -> ProvisionConfigSeen:
    config = read(obj, Config)
    meta, spec, retries = config.metadata, config.spec, config.spec.retry_strategy
    backoff = Backoff(
        1000 * retries.backoff_base_seconds,
        1000 * retries.backoff_max_seconds,
        retries.backoff_limit_count,
    )
    resources = tuple(sorted(spec.managed_resources))
    return ProvisionConfigSeen(meta.uid, meta.name, spec.digest, resources, backoff)


class RequestStatus(Wire):
    conditions: tuple[Condition, ...] = ()
    provisioning_class_details: dict[str, str] = field(default_factory=dict)


class _Request(Wire):
    metadata: Meta
    status: RequestStatus = field(default_factory=RequestStatus)


def normalize_request(obj: Json) -> ProvisionSeen | None:
    request = read(obj, _Request)
    meta, owner = request.metadata, request.metadata.controller
    if not owner or (owner.api_version.partition("/")[0], owner.kind) != (
        WORKLOAD.group,
        WORKLOAD.name,
    ):
        return None
    made_for = meta.annotations.get(MADE_FOR) or meta.name.removeprefix(f"{owner.name}-")
    purpose, _, digest = made_for.partition("/")
    check, _, number = purpose.rpartition("-")
    progress, message = _progress(request.status.conditions)
    return ProvisionSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        ticket=owner.uid,
        check=check[:253],
        attempt=int(number) if number.isdecimal() and len(number) <= 10 else 0,
        digest=digest[:64],
        progress=progress,
        message=message[:LONGEST_NOTE],
        deleting=meta.deletion_timestamp is not None,
    )


def _progress(conditions: tuple[Condition, ...]) -> tuple[Progress, str]:
    by_type = {each.type: each for each in conditions}
    for kind, progress in PRECEDENCE:
        if kind in by_type and by_type[kind].status == "True":
            return progress, by_type[kind].message
    # While it is not provisioned, that condition may say when it will be.
    return Progress.WAITING, by_type["Provisioned"].message if "Provisioned" in by_type else ""
