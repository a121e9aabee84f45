"""The resourceVersion at which each pod of a snapshot was read.

A restart need not read a pod again that is listed with the same one. This is only a short cut, and
no part of the log's format: no other build of the dialects trusts it, and it may be missing.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import zstandard

from reckon import connectors, events
from reckon.events.observations import PodSeen
from reckon.projections.state import State


class Source(NamedTuple):
    cluster: str
    version: Callable[[str], str | None]  # By UID, of what the state has been told.


class _Stored(msgspec.Struct):
    build: str
    cluster: str
    versions: list[str | None]  # In the order of the snapshot's pods.


def keep_versions(state: State, source: Source) -> bytes:
    versions = list(map(source.version, _pods(state, source.cluster)))
    return zstandard.compress(msgspec.json.encode(_Stored(_build(), source.cluster, versions)))


def restore_versions(state: State, content: bytes) -> dict[str, dict[str, str | None]]:
    """By cluster and UID."""
    try:
        stored = msgspec.json.decode(zstandard.decompress(content), type=_Stored)
    except msgspec.ValidationError:  # Another release keeps them in another way.
        return {}
    pods = _pods(state, stored.cluster)
    if stored.build != _build() or not pods:
        return {}
    return {stored.cluster: dict(zip(pods, stored.versions, strict=True))}


def _pods(state: State, name: str) -> list[str]:
    objects = state.clusters[name].objects if name in state.clusters else {}
    return [uid for uid, seen in objects.items() if type(seen) is PodSeen]


@cache
def _build() -> str:
    """Of the code, since two checkouts may have one version number."""
    digest = sha256()
    for package in connectors, events:
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
