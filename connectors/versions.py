"""The versions in which each kind can be read, and the choice among those that a cluster serves."""

from reckon.connectors import kinds
from reckon.connectors.client import Client, Json
from reckon.connectors.dialects.dra import versions as dra
from reckon.connectors.dialects.groups import versions as groups
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.kinds import Kind
from reckon.connectors.spelling import Spelling

# Kinds that the rest of Reckon knows in one version only, with their other versions, best first.
CONVERTED: dict[Kind, tuple[Spelling, ...]] = {**dra.SPELLINGS, **groups.SPELLINGS}

_MODELS = {kind.key: kind for kind in CONVERTED}
_SPELLINGS = {
    (kind.key, each.api_version): each for kind, others in CONVERTED.items() for each in others
}
# These are not converted: their readers take any version, and their writers ask `Mirror.served`.
_OF_KUEUE = (kinds.OLDER_KUEUE, kinds.OLDEST_KUEUE)
_OTHERS = {
    kinds.NODE_POOL.key: ("karpenter.sh/v1beta1",),
    **{adapter.kind.key: adapter.versions for adapter in ADAPTERS},
    **{kind.key: tuple(each.api_version for each in CONVERTED[kind]) for kind in CONVERTED},
}


def is_converted(kind: Kind) -> bool:
    return kind.key in _MODELS


def readable(kind: Kind) -> tuple[str, ...]:
    """Best first."""
    others = _OF_KUEUE if kind.api_version == kinds.KUEUE else _OTHERS.get(kind.key, ())
    return (kind.api_version, *others)


async def best_served(client: Client, kind: Kind) -> Kind | None:
    """The kind in the best version that the cluster serves, even if that is not `readable`."""
    found = None
    for api_version in readable(kind):
        found = await client.discover(kind._replace(api_version=api_version))
        if found is None or found.api_version == api_version:
            break
    return found


def to_model(served: Kind, obj: Json) -> Json:
    """An object or a patch in the version `served`, as Reckon knows its kind."""
    spelling = _SPELLINGS.get((served.key, served.api_version))
    return _labelled(spelling.read(obj), _MODELS[served.key]) if spelling else obj


def from_model(served: Kind, obj: Json) -> Json:
    spelling = _SPELLINGS.get((served.key, served.api_version))
    return _labelled(spelling.write(obj), served) if spelling else obj


def _labelled(obj: Json, kind: Kind) -> Json:
    return obj | {"apiVersion": kind.api_version} if "apiVersion" in obj else obj
