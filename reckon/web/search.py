"""Finding objects by a part of their name: those of a moment, and those of any other."""

from collections.abc import Iterator, Mapping

from reckon.audit.names import Name, name_of, owner_name
from reckon.audit.privacy import Veil
from reckon.audit.subjects import KINDS
from reckon.audit.views import Item
from reckon.events.observations import PodSeen
from reckon.projections.state import State
from reckon.projections.survey import natural

MOST_FOUND = 1_000
_SHOWN = frozenset({*KINDS, "node"})
_MANY = ("pod", "resourceclaim")  # They would crowd out the job that they belong to.


def search(text: str, state: State, decided: Mapping[Name, int], veil: Veil) -> list[Item]:
    """`round` is None for what is there at the moment, and otherwise one at which it is."""
    text = text.lower()

    def matches(name: Name) -> bool:
        spelt = f"{name.kind}/{name.name} {name.qualified}" if "/" in text else name.name
        hidden = veil.hides(name.namespace) or veil.queues.named_by(name.kind, "name", name.name)
        return text in spelt.lower() and not hidden

    found: dict[Name, int | None] = {name: at for name, at in decided.items() if matches(name)}
    found |= dict.fromkeys(filter(matches, _present(state)))

    def rank(name: Name) -> tuple[object, ...]:
        closeness = name.name != text, name.kind in _MANY, not name.name.startswith(text)
        return *closeness, found[name] is not None

    best = sorted(found, key=rank)[:MOST_FOUND]
    return [
        {"kind": name.kind, "namespace": name.namespace, "name": name.name, "round": found[name]}
        for name in sorted(best, key=lambda name: (rank(name), natural(name.name), name))
    ]


def _present(state: State) -> Iterator[Name]:
    for cluster in state.clusters.values():
        for seen in cluster.objects.values():
            if hasattr(seen, "name") and (name := name_of(seen)).kind in _SHOWN:
                yield name
            owner = seen.controller if isinstance(seen, PodSeen) else None
            if owner and (name := owner_name(owner, getattr(seen, "namespace", ""))).kind in _SHOWN:
                yield name
