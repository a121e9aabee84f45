"""Holding what Reckon writes against the `kubernetes` client's models, strictly.

The models' own `from_dict` drops unknown fields and converts mistyped ones, so this walks them.
"""

from datetime import datetime
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from kubernetes.client import models
from pydantic import BaseModel

_PREFIXES = {("v1", "Event"): "Core", ("resource.k8s.io/v1", "ResourceClaim"): "Resource"}


def model_of(api_version, kind):
    """None for a custom resource, or a version that the client lacks."""
    group, _, version = api_version.rpartition("/")
    if "." in group and not group.endswith(".k8s.io"):
        return None
    name = f"{version.capitalize()}{kind}"
    prefixed = _PREFIXES.get((api_version, kind), "") + name
    return getattr(models, prefixed, None) or getattr(models, name, None)


def faults(value, hint, path="", *, patch=False):
    """A patch may leave out what is required, and say null or `$patch`."""
    origin, inner = get_origin(hint), get_args(hint)
    if hint is Any or (patch and value is None):
        return
    if origin is Annotated:
        yield from faults(value, inner[0], path, patch=patch)
    elif origin in (Union, UnionType):
        each = (list(faults(value, option, path, patch=patch)) for option in inner)
        yield from min(each, key=len)
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from faults(item, inner[0], f"{path}[{index}]", patch=patch)
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from faults(item, inner[1], f"{path}.{key}", patch=patch)
    elif origin is None and issubclass(hint, BaseModel) and isinstance(value, dict):
        yield from _of_object(value, hint, path, patch)
    elif not (_is_time(value) if hint is datetime else type(value) is hint):
        yield f"{path} is mistyped"


def _of_object(value, model, path, patch):
    fields = {f.serialization_alias or name: f for name, f in model.model_fields.items()}
    for name, field in fields.items():
        if name in value:
            yield from faults(value[name], field.annotation, f"{path}.{name}", patch=patch)
        elif field.is_required() and not patch:
            yield f"{path}.{name} is missing"
    for name in value.keys() - fields.keys() - ({"$patch"} if patch else set()):
        yield f"{path}.{name} is unknown"


def _is_time(value):
    try:
        return datetime.fromisoformat(value).tzinfo is not None
    except (TypeError, ValueError):
        return False


class Audit:
    """Checks each request of a run as it is sent, and the whole object that a patch leaves."""

    def __init__(self, run):
        self.faults, self.checked = [], set()
        client = run.world.client
        create, patch, bind = client.create, client.patch, client.bind

        async def creating(kind, namespace, body):
            self._check(kind.api_version, kind.name, body)
            return await create(kind, namespace, body)

        async def patching(kind, namespace, name, body, **options):
            answer = await patch(kind, namespace, name, body, **options)
            self._check(kind.api_version, kind.name, body, patch=True)
            self._check(kind.api_version, kind.name, answer)
            return answer

        async def binding(namespace, name, body):
            self._check("v1", "Binding", body)
            await bind(namespace, name, body)

        client.create, client.patch, client.bind = creating, patching, binding

    def _check(self, api_version, kind, body, patch=False):
        if model := model_of(api_version, kind):
            self.checked.add(f"{api_version} {kind}")
            self.faults += faults(body, model, kind, patch=patch)
