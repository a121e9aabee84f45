"""The little that is kept of each listed object until its list is complete.

A list is taken whole or not at all, and 150,000 pods as JSON values would fill several gigabytes.
"""

import msgspec
from msgspec.structs import astuple

from reckon.connectors.client import Json
from reckon.connectors.watching.gaps import Sign
from reckon.events.observations import Seen

Name = tuple[str, str]  # With its namespace.
StatusSeen = tuple[Json, int]  # With the object's generation.


class Sighting(msgspec.Struct, gc=False):
    uid: str
    version: str
    name: Name
    sign: Sign | None = None
    seen: Seen | None = None
    status: StatusSeen | None = None
    whole: bytes = b""  # As JSON, if the census of jobs reads it.


def sharing(seen: Seen, neighbour: Seen | None) -> Seen:
    """An equal value, made of its neighbour's parts where they are the same.

    Lists go by name, so the members of a gang come together.
    """
    if type(neighbour) is not type(seen):
        return seen
    pairs = zip(astuple(seen), astuple(neighbour), strict=True)
    return type(seen)(*[theirs if theirs == own else own for own, theirs in pairs])
