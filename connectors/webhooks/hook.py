"""What an admission rule is, and what it may know."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from reckon.connectors.client import Json
from reckon.connectors.kinds import Kind
from reckon.connectors.manifests import FieldPath
from reckon.events.observations import Seen
from reckon.events.scope import Duty
from reckon.events.settings import Settings

S = TypeVar("S", bound=Seen)


class Refusal(Exception):
    def __init__(self, cause: str, path: FieldPath = ()) -> None:
        super().__init__(cause)
        self.path = path


class NoSuchQueue(Refusal):
    """In a member it is no ground for a refusal, since the Queue may be the hub's."""


class Context(Protocol):
    """The cluster as the watches have it. Nothing here waits for the log."""

    @property
    def settings(self) -> Settings: ...

    def find(self, event: type[S], name: str, namespace: str = "") -> S | None: ...

    def every(self, event: type[S]) -> list[S]: ...


# The object, which the rule may change if it is a `default`, and on an update the one before it.
Rule = Callable[[Json, Json | None, Context], None]


def of_spec(rule: Rule) -> Rule:
    """A rule that passes over updates which leave the spec alone, even a spec that it dislikes."""

    def when_changed(obj: Json, old: Json | None, context: Context) -> None:
        if old is None or old.get("spec") != obj.get("spec"):
            rule(obj, old, context)

    return when_changed


class Hook(NamedTuple):
    kind: Kind
    default: Rule | None = None
    check: Rule | None = None  # Raises `Refusal`. All defaults have been applied by then.
    # It concerns only objects with one of these labels, but see scope.py for the queue label.
    # With none, it concerns them all.
    labels: tuple[str, ...] = ()
    namespace_label: str = ""  # It also concerns all objects of a namespace where this is "true".
    updates: bool = True  # Whether it is asked about updates as well as creations.
    again: bool = False  # Its `default` is asked once more if a later webhook changes the object.
    # It says what the CRD's schema says upstream. So in a simulation it holds for every write,
    # and for imported objects too.
    schema: bool = False
    real_only: bool = False  # A simulation does not ask it.
    essential: bool = True  # While Reckon is down, what it concerns is refused and not let in.
    frameworks: tuple[str, ...] = ()  # Of Kueue's. If it has any, one of them must be on.
    duty: Duty | None = None  # It is asked only if this is ours. The catalog has the usual ones.
