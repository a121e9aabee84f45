"""Three APIs have a PodGroup, and one namespace may have the same name in each.

In the log Volcano's goes by its bare name, and the others by `name@api.group`. No object's name has
an `@`, so whatever is keyed by a group's name keeps them apart without knowing that it does.
"""

from msgspec.structs import replace

from reckon.connectors.kinds import NATIVE_POD_GROUP, PLUGINS_POD_GROUP, POD_GROUP, Kind
from reckon.events.values import Ref

QUALIFIED = {kind.group: kind for kind in (NATIVE_POD_GROUP, PLUGINS_POD_GROUP)}
KINDS = (POD_GROUP, *QUALIFIED.values())


def logged_name(kind: Kind, name: str) -> str:
    return f"{name}@{kind.group}" if kind.group in QUALIFIED else name


def split(logged: str) -> tuple[Kind, str]:
    """The kind of a group, and its name on the API server."""
    name, _, group = logged.rpartition("@")
    return (QUALIFIED[group], name) if name and group in QUALIFIED else (POD_GROUP, logged)


def locate(group: Ref) -> tuple[Kind, Ref]:
    kind, name = split(group.name)
    return kind, replace(group, name=name)
