"""Our admission rules, asked as a real API server would ask them."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.catalog import DIALECTS, Dialect
from reckon.connectors.kinds import Kind
from reckon.connectors.simulated.api.refusals import InvalidError, checked
from reckon.connectors.simulated.api.served import SERVED
from reckon.connectors.simulated.api.store import Store, Write
from reckon.connectors.simulated.objects import uid_of
from reckon.connectors.webhooks.catalog import HOOKS, IN_A_MEMBER
from reckon.connectors.webhooks.hook import Hook, Refusal, Rule
from reckon.connectors.webhooks.scope import concerns
from reckon.events.observations import Seen
from reckon.events.settings import Settings

S = TypeVar("S", bound=Seen)


class Webhooks:
    """It is also the rules' `Context`, and reads an object only when a rule wants it."""

    def __init__(self, store: Store, settings: Settings, member: bool = False) -> None:
        self._hooks = IN_A_MEMBER if member else HOOKS
        self.settings = settings
        self._store = store
        self._seen: dict[str, Seen | None] = {}
        store.listen(SERVED, self._forget)

    def default(self, kind: Kind, obj: Json, old: Json | None, as_it_stands: bool) -> bool:
        """Whether any rule was asked."""
        asked = False
        for hook in self._concerning(kind, obj, old, as_it_stands):
            if hook.default:
                self.ask(hook.default, obj, old)
                asked = True
        return asked

    def check(self, kind: Kind, obj: Json, old: Json | None, as_it_stands: bool) -> None:
        for hook in self._concerning(kind, obj, old, as_it_stands):
            if hook.check:
                self.ask(hook.check, obj, old)

    def ask(self, rule: Rule, obj: Json, old: Json | None) -> None:
        try:
            checked(lambda _: rule(obj, old, self), obj)
        except Refusal as refusal:
            raise InvalidError(str(refusal), refusal.path) from None

    def _concerning(
        self, kind: Kind, obj: Json, old: Json | None, as_it_stands: bool
    ) -> Iterator[Hook]:
        """One at a time, since a label that one rule adds counts for the next."""
        asked = self.settings.webhooks and not as_it_stands
        for hook in (each for each in self._hooks if each.kind == kind and not each.real_only):
            if hook.schema or (asked and concerns(hook, obj, old, self)):
                yield hook

    def find(self, event: type[S], name: str, namespace: str = "") -> S | None:
        for dialect in _dialects(event):
            obj = self._store.get(dialect.kind, namespace if dialect.kind.namespaced else "", name)
            if obj and isinstance(seen := self._read(dialect, obj), event):
                return seen
        return None

    def every(self, event: type[S]) -> list[S]:
        found = (self._read(d, obj) for d in _dialects(event) for obj in self._store.all(d.kind))
        return [seen for seen in found if isinstance(seen, event)]

    def _read(self, dialect: Dialect, obj: Json) -> Seen | None:
        if (uid := uid_of(obj)) not in self._seen:
            try:
                self._seen[uid] = dialect.normalize(obj)
            except msgspec.ValidationError:
                self._seen[uid] = None
        return self._seen[uid]

    def _forget(self, write: Write) -> None:
        self._seen.pop(uid_of(write.latest), None)


def _dialects(event: type) -> list[Dialect]:
    return [d for d in DIALECTS if issubclass(d.event, event) and d.kind in SERVED]
