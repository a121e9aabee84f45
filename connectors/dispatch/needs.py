"""The objects that a job's pods name, and without which they would be placed and never start."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.kinds import Kind


class Need(NamedTuple):
    kind: Kind
    name: str


# Where a volume, or a source of a projected one, names an object.
_IN_A_VOLUME = (
    (kinds.SECRET, "secret", "secretName"),
    (kinds.SECRET, "secret", "name"),
    (kinds.CONFIG_MAP, "configMap", "name"),
    (kinds.VOLUME_CLAIM, "persistentVolumeClaim", "claimName"),
)
_IN_AN_ENVIRONMENT = (
    (kinds.SECRET, "secretRef", "name"),
    (kinds.SECRET, "secretKeyRef", "name"),
    (kinds.CONFIG_MAP, "configMapRef", "name"),
    (kinds.CONFIG_MAP, "configMapKeyRef", "name"),
)


def of_pods(templates: Iterable[Json]) -> list[Need]:
    return distinct(need for each in templates for need in _of_pod(each.get("spec") or {}))


def of_claim_template(template: Json) -> list[Need]:
    requests = _each(template, "spec", "spec", "devices", "requests")
    asked = (way for r in requests for way in (r.get("exactly"), *_each(r, "firstAvailable")))
    return distinct(Need(kinds.DEVICE_CLASS, way["deviceClassName"]) for way in asked if way)


def distinct(needs: Iterable[Need]) -> list[Need]:
    return [need for need in dict.fromkeys(needs) if need.name]


def _of_pod(spec: Json) -> Iterator[Need]:
    yield Need(kinds.PRIORITY_CLASS, spec.get("priorityClassName", ""))
    yield Need(kinds.RUNTIME_CLASS, spec.get("runtimeClassName", ""))
    account = spec.get("serviceAccountName") or spec.get("serviceAccount", "")
    if account != "default":  # Every namespace is about to have that.
        yield Need(kinds.SERVICE_ACCOUNT, account)
    for secret in _each(spec, "imagePullSecrets"):
        yield Need(kinds.SECRET, secret.get("name", ""))
    for volume in _each(spec, "volumes"):
        yield from _of_volume(volume)
    for container in (*_each(spec, "initContainers"), *_each(spec, "containers")):
        values = (variable.get("valueFrom") or {} for variable in _each(container, "env"))
        yield from _named((*_each(container, "envFrom"), *values), _IN_AN_ENVIRONMENT)
    for claim in _each(spec, "resourceClaims"):
        yield Need(kinds.RESOURCE_CLAIM, claim.get("resourceClaimName", ""))
        yield Need(kinds.RESOURCE_CLAIM_TEMPLATE, claim.get("resourceClaimTemplateName", ""))


def _of_volume(volume: Json) -> Iterator[Need]:
    yield from _named((volume, *_each(volume, "projected", "sources")), _IN_A_VOLUME)
    yield Need(kinds.SECRET, _at(volume, "csi", "nodePublishSecretRef").get("name", ""))
    claim = _at(volume, "ephemeral", "volumeClaimTemplate", "spec")
    yield Need(kinds.STORAGE_CLASS, claim.get("storageClassName", ""))


def _named(sources: Iterable[Json], places: Iterable[tuple[Kind, str, str]]) -> Iterator[Need]:
    for source in sources:
        for kind, place, field in places:
            if not (reference := _at(source, place)).get("optional"):
                yield Need(kind, reference.get(field, ""))


def _at(obj: Json, *path: str) -> Json:
    for name in path:
        obj = obj.get(name) or {}
    return obj


def _each(obj: Json, *path: str) -> list[Json]:
    return _at(obj, *path[:-1]).get(path[-1]) or []
