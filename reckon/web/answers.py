"""What each route of the API answers. Every answer is veiled before it is filtered or counted."""

from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import NamedTuple, Self

import msgspec

from reckon.audit import history, why
from reckon.audit.moment import LATEST, Moment, parse_moment
from reckon.audit.privacy import MaySee, Veil, namespace_of
from reckon.audit.times import format_time
from reckon.audit.views import VIEWS, Item
from reckon.connectors.input_error import InputError
from reckon.events.log import OBSERVED, Store
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.read_model.reading import ReadModel
from reckon.web import paging
from reckon.web.chronicle import Chronicle
from reckon.web.messages import Question, Refusal
from reckon.web.moments import Moments
from reckon.web.node_map import map_items
from reckon.web.outline import MARKS, Outline
from reckon.web.paging import Lists, page_of
from reckon.web.search import search

READING_SECONDS = 0.5  # Of the outline, with each question about the log as a whole.
# A timeline or a history is cut at whole blocks, so that nearby moments share one.
BLOCK_ROUNDS = 1_000
USUAL_BLOCKS, MOST_BLOCKS = 1, 10  # On either side of the moment's own.
_SHOWN_AT_ONCE = ("queues", "map", "pending")  # The page asks for these next, by their round.

_PARAMETERS = {
    "log": ("at",),
    "objects": ("at", "kind", *paging.PARAMETERS),
    "map": ("at", *paging.PARAMETERS),
    "timeline": ("at", "from", "to", *paging.PARAMETERS),
    "search": ("at", *paging.PARAMETERS),
    "why": ("at", "object", "namespace", "cluster"),
    "history": ("at", "from", "to", "object", "namespace", "cluster", "offset", "limit"),
    "namespaces": (),  # For the listener alone.
}


class Point(NamedTuple):
    round: int
    time_ms: int

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(state.round, state.now.time_ms)

    @property
    def item(self) -> Item:
        return {"round": self.round, "time": format_time(self.time_ms)}


class Answers:
    def __init__(self, store: Store, model: ReadModel | None = None) -> None:
        self._store = store
        self._model = model
        self._told: Point | None = None  # The last round that Redis gave.
        self._moments = Moments(store)
        self._outline = Outline(store)
        self._chronicle: Chronicle | None = None
        self._lists = Lists()

    def to(self, question: Question) -> object:
        known = _PARAMETERS[question.topic]
        if unknown := question.parameters.keys() - known:
            raise InputError(f"there is no parameter {min(unknown)!r}; use {', '.join(known)}")
        return getattr(self, f"_{question.topic}")(question)

    def _log(self, question: Question) -> Item:
        outline, (last, shadow) = self._outline, self._last(question, *_SHOWN_AT_ONCE)
        outline.read_on(READING_SECONDS)
        at = self._moment(question, "at")
        return (self._point(at) if at != LATEST else last).item | {
            "first": Point(outline.first, outline.first and outline.time_of(outline.first)).item,
            "last": last.item,
            "shadow": shadow,
            "clusters": sum(each.startswith(OBSERVED) for each in self._store.streams()),
            "parts": MARKS,
            "marks": list(outline.marks(last.time_ms, Veil(_may_see(question)))),
            "complete": outline.last >= last.round,
            "namespaces": question.namespaces and sorted(question.namespaces),
        }

    def _objects(self, question: Question) -> Item:
        kind = question.parameters["kind"]
        if kind not in VIEWS:
            message = f"there is no kind {kind!r}; use one of {', '.join(VIEWS)}"
            raise Refusal(HTTPStatus.NOT_FOUND, message)
        return self._items(question, kind, lambda cluster, _: VIEWS[kind].items(cluster))

    def _map(self, question: Question) -> Item:
        return self._items(question, "map", map_items)

    def _timeline(self, question: Question) -> Item:
        bounded = question.parameters.keys() & {"from", "to"}
        start, end = self._stretch(question, MOST_BLOCKS if bounded else USUAL_BLOCKS)
        kept = self._chronicle
        if kept is None or kept.start != start or kept.state.round > end:
            self._chronicle = None
            kept = self._chronicle = Chronicle(self._store, start)
        kept.extend(end)
        key = "timeline", start, end, question.namespaces
        items = self._lists.get(key, lambda: _veiled(_veil(question, kept.state), kept.items()))
        covered = {"from": Point(start, kept.start_ms).item, "to": Point.of(kept.state).item}
        return covered | page_of(items, question.parameters)

    def _search(self, question: Question) -> Item:
        given = question.parameters
        if not (text := given.get("q", "").strip()):
            raise InputError("q is empty: give a part of a name")
        self._outline.read_on(READING_SECONDS)
        state = self._moments.at(Moment(round=self._point(self._moment(question, "at")).round))
        found = search(text, state, self._outline.names, _veil(question, state))
        return Point.of(state).item | page_of(found, given | {"q": ""})

    def _why(self, question: Question) -> Item:
        moment = self._moment(question, "at")
        may_see, within = _may_see(question), question.parameters.get("cluster") or None
        answer = why.why(self._store, *_subject(question), moment, may_see=may_see, within=within)
        return dict(msgspec.to_builtins(answer), sentences=list(why.sentences(answer)))

    def _history(self, question: Question) -> Item:
        (start, end), subject = self._stretch(question, MOST_BLOCKS), _subject(question)
        cluster = question.parameters.get("cluster") or None

        def make() -> list[Item]:
            since = Moment(round=start) if start > self._outline.first else None
            until, may_see = Moment(round=end), _may_see(question)
            told = history.history(
                self._store, *subject, since, until, may_see=may_see, cluster=cluster
            )
            return list(msgspec.to_builtins(told.entries))

        entries = self._lists.get(
            ("history", subject, cluster, start, end, question.namespaces), make
        )
        return self._covered(start, end) | page_of(
            entries, question.parameters | {"namespace": "", "cluster": ""}
        )

    def _namespaces(self, _: Question) -> list[str]:
        clusters = self._moments.latest().clusters.values()
        return sorted({namespace_of(seen) for c in clusters for seen in c.objects.values()} - {""})

    def _items(
        self, question: Question, kind: str, rows: Callable[[Cluster, Veil], Iterable[Item]]
    ) -> Item:
        moment = self._moment(question, "at")
        point = self._last(question, kind)[0] if moment == LATEST else self._point(moment)

        def make() -> list[Item]:
            if self._model and point == self._told and question.namespaces is None:
                reading = self._model.read(kind)
                if reading and reading.head.round == point.round:
                    return reading.items[kind]
            state = self._moments.at(Moment(round=point.round))
            veil, clusters = _veil(question, state), state.clusters.values()
            return _veiled(veil, ({"cluster": c.name} | r for c in clusters for r in rows(c, veil)))

        items = self._lists.get((kind, point.round, question.namespaces), make)
        return point.item | page_of(items, question.parameters)

    def _last(self, question: Question, *kinds: str) -> tuple[Point, bool]:
        """The last round, and whether it is a shadow's.

        If Redis can tell, its lists of these kinds are kept. But a veil needs the whole state.
        """
        reading = self._model.read() if self._model and question.namespaces is None else None
        wanted = [k for k in kinds if reading and (k, reading.head.round, None) not in self._lists]
        if wanted and self._model:
            reading = self._model.read(*kinds)
        if reading is None:
            return Point.of(latest := self._moments.latest()), latest.advisory
        for kind, items in reading.items.items():
            self._lists.get((kind, reading.head.round, None), items.copy)
        self._told = Point(reading.head.round, reading.head.time_ms)
        return self._told, reading.head.advisory

    def _point(self, moment: Moment) -> Point:
        """Where Redis or the outline knows it, nothing is folded."""
        if self._told and moment.round == self._told.round:
            return self._told
        if moment.round and self._outline.first <= moment.round <= self._outline.last:
            return Point(moment.round, self._outline.time_of(moment.round))
        if moment.time_ms is not None and moment.time_ms >= self._moments.latest().now.time_ms:
            moment = LATEST
        return Point.of(self._moments.at(moment))

    def _covered(self, start: int, end: int) -> Item:
        since, until = (self._point(Moment(round=each)) for each in (start, end))
        return {"from": since.item, "to": until.item}

    def _moment(self, question: Question, parameter: str) -> Moment:
        """A time becomes its round where the outline knows it, for states are kept by round."""
        text = question.parameters.get(parameter)
        try:
            moment = parse_moment(text)
        except InputError as error:
            raise InputError(str(error).replace("--at ", f"{parameter}=", 1)) from error
        round = None if moment.time_ms is None else self._outline.round_at(moment.time_ms)
        return moment if round is None else Moment(round=round)

    def _stretch(self, question: Question, blocks: int) -> tuple[int, int]:
        """The first and last of the rounds asked for, as far as they are near the moment."""
        given, last = question.parameters, self._last(question)[0].round
        self._outline.read_on(0)

        def round_of(name: str) -> int:
            moment = self._moment(question, name)
            if moment == LATEST:
                return last
            return self._point(moment).round if moment.round is None else min(moment.round, last)

        at = round_of("at" if "at" in given else "to")
        start = max(self._outline.first, (at // BLOCK_ROUNDS - blocks) * BLOCK_ROUNDS)
        end = min(last, (at // BLOCK_ROUNDS + blocks + 1) * BLOCK_ROUNDS)
        since, until = round_of("from") if "from" in given else 0, round_of("to")
        if since > until:
            raise InputError("from is after to")
        end = min(end, until)
        return min(max(start, since), end), end


def _veil(question: Question, state: State) -> Veil:
    veil = Veil(_may_see(question))
    veil.learn_state(state)
    return veil


def _veiled(veil: Veil, items: Iterable[Item]) -> list[Item]:
    shown = []
    for item in items:
        if veil.hides(namespace := _namespace(item)):  # It may be gone from the state by now.
            veil.learn_of(item.get("uid", ""), namespace)
        elif not veil.queues.named_by(item.get("kind"), "name", item["name"]):
            veil.queues.open.add(item.get("queue", "") if namespace else "")
            shown.append(item)
    return veil.over(shown)


def _may_see(question: Question) -> MaySee:
    return None if question.namespaces is None else question.namespaces.__contains__


def _subject(question: Question) -> tuple[str, str | None]:
    return question.parameters.get("object", ""), question.parameters.get("namespace") or None


def _namespace(item: Item) -> str:
    """In the tree of queues, a LocalQueue has its namespace in its name."""
    local = item.get("kind") == "LocalQueue" and "namespace" not in item
    return str(item["name"].partition("/")[0] if local else item.get("namespace", ""))
