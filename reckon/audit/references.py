"""`KIND/NAME` for any object of the log, where `why` takes only those that it can explain."""

from typing import get_args

from reckon.audit.group_names import qualified, spellings
from reckon.audit.jobs import without_group
from reckon.audit.names import QUEUE_KINDS, Name, kind_seen
from reckon.audit.subjects import ALIASES, KINDS
from reckon.connectors.input_error import InputError
from reckon.events.jobs import JobSeen
from reckon.events.observations import Seen
from reckon.events.pod_jobs import ReplicatedSeen

_ALL = {"device", *KINDS} | {
    kind_seen(cls) for cls in get_args(Seen) if cls not in (JobSeen, ReplicatedSeen)
}
_ALIASES = ALIASES | {"no": "node", "ns": "namespace", "flavor": "resourceflavor"}
# A word that stands for several kinds means the first of them that has the name.
_WIDE = {
    "job": ("job", "vcjob"),
    "workload": ("workload", "podgroup", "job", "vcjob", "pod"),
    "queue": tuple(QUEUE_KINDS.values()),
}


def parse_any(text: str) -> tuple[tuple[str, ...], str]:
    """The kinds that it may mean, and the name."""
    word, _, name = text.partition("/")
    if not (word and name):
        raise InputError(f"expected KIND/NAME, such as node/gpu-1, and got {text!r}")
    kinds = parse_kind(word)
    if kinds == ("device",) and name.count("/") < 2:
        raise InputError(f"a device is named device/DRIVER/POOL/NAME, and got {text!r}")
    return kinds, qualified(word, name)


def parse_kind(text: str) -> tuple[str, ...]:
    word = without_group(text)
    for spelling in (word, word.removesuffix("s"), word.removesuffix("es")):
        if (kind := _ALIASES.get(spelling, spelling)) in _ALL:
            return _WIDE.get(kind, (kind,))
    raise InputError(f"the log has no kind {word!r}; use one of {', '.join(sorted(_ALL))}")


def is_named(kinds: tuple[str, ...], name: str, namespace: str | None, found: Name) -> bool:
    here = namespace is None or found.namespace in ("", namespace)
    return found.kind in kinds and here and found.name in spellings(kinds[0], name)
