"""Questions for a log, from Python. This is Reckon's only public module.

    with reckon.api.open("reckon.db") as log:
        print(log.why("job/train", namespace="vision", at="2026-01-03T22:30:00Z"))

Answers are typed structs with the fields of `-o json`, in snake case. Nothing here writes.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, Self

import msgspec

from reckon.audit import diff, entries, getting, history, verification, why
from reckon.audit.diff import Diff
from reckon.audit.entries import Entry
from reckon.audit.getting import Items
from reckon.audit.history import History
from reckon.audit.moment import Moment
from reckon.audit.names import Name
from reckon.audit.remedies.changes import (
    Activate,
    AddNodes,
    EndWorkloads,
    OpenQueue,
    RaiseCap,
    RaiseQuota,
    Tolerate,
    Uncordon,
)
from reckon.audit.remedies.search import Remedy
from reckon.audit.trail import parse_end
from reckon.audit.verification import Verification
from reckon.audit.why import Answer
from reckon.connectors.input_error import InputError
from reckon.events.errors import LogError, NotALog
from reckon.log_location import open_log
from reckon.whatif.changes import read_changes
from reckon.whatif.engine import DecidedAgain, decide_again
from reckon.whatif.report import Comparison, parse_until, whatif

__all__ = [
    "Activate",
    "AddNodes",
    "Answer",
    "At",
    "Comparison",
    "DecidedAgain",
    "Diff",
    "EndWorkloads",
    "Entry",
    "History",
    "InputError",
    "Items",
    "Log",
    "LogError",
    "Name",
    "NotALog",
    "OpenQueue",
    "RaiseCap",
    "RaiseQuota",
    "Remedy",
    "Tolerate",
    "Uncordon",
    "Verification",
    "open",
    "to_json",
]

At = int | str | datetime | None
"""A round's number, or a time with its zone. None is the latest, or the log's start."""


class Log:
    """An open log, which may still be growing. Use it from one thread."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._closing = ExitStack()
        self._store = self._closing.enter_context(open_log(os.fspath(location), writable=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def get(
        self,
        kind: str,
        name: str | None = None,
        *,
        namespace: str | None = None,
        cluster: str | None = None,
        at: At = None,
    ) -> Items:
        """The state at a moment. Without `namespace`, that of all namespaces."""
        return getting.get(self._store, kind, name, namespace, _moment("at", at), cluster)

    def why(
        self,
        reference: str,
        *,
        namespace: str | None = None,
        cluster: str | None = None,
        at: At = None,
    ) -> Answer:
        """Why `KIND/NAME` waits, runs where it does or was evicted, even if it is gone."""
        return why.why(self._store, reference, namespace, _moment("at", at), within=cluster)

    def history(
        self,
        reference: str,
        *,
        namespace: str | None = None,
        cluster: str | None = None,
        start: At = None,
        end: At = None,
    ) -> History:
        """The story of `KIND/NAME`, which may also be a node, a device or a queue."""
        first, last = _range(start, end)
        return history.history(self._store, reference, namespace, first, last, cluster=cluster)

    def diff(
        self, start: At, end: At = None, *, namespace: str | None = None, kind: str | None = None
    ) -> Diff:
        """What came, went and changed between two moments."""
        first, last = _range(start, end)
        return diff.diff(self._store, first or Moment(round=0), last, namespace, kind=kind)

    def events(
        self,
        *types: str,
        about: str | None = None,
        namespace: str | None = None,
        cluster: str | None = None,
        stream: str | None = None,
        start: At = None,
        end: At = None,
        follow: bool = False,
    ) -> Iterator[Entry]:
        """The events of these types, or of all, read as they are asked for."""
        selection = entries.Selection(types, about, namespace, cluster, stream, *_range(start, end))
        return entries.entries(self._store, selection, follow=follow)

    def verify(
        self,
        *,
        start: At = None,
        end: At = None,
        head: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Verification:
        """A log that fails is an answer and no error: look at `ok`. `progress` gets each round."""
        return verification.verify(self._store, *_range(start, end), head, progress)

    def whatif(
        self,
        *,
        at: At = None,
        until: str | None = None,
        config: Sequence[str] = (),
        quotas: Sequence[str] = (),
        add_nodes: Sequence[str] = (),
        grow_nodes: Sequence[str] = (),
        remove_nodes: Sequence[str] = (),
        apply: Sequence[str] = (),
        lose_clusters: Sequence[str] = (),
        drain_clusters: Sequence[str] = (),
        add_clusters: Sequence[str] = (),
        cluster: str | None = None,
    ) -> Comparison:
        """Play the work after `at` again with changes, which are written as for the command."""
        members = lose_clusters, drain_clusters, add_clusters
        changes = read_changes(config, quotas, add_nodes, remove_nodes, apply, grow_nodes, *members)
        fork = None if at is None else _moment("at", at)
        return whatif(self._store, fork, changes, parse_until(until), cluster)

    def decide_again(self, *, at: At = None, until: str | None = None) -> DecidedAgain:
        """The rounds after `at` that this version of the engine would decide differently."""
        fork = None if at is None else _moment("at", at)
        return decide_again(self._store, fork, parse_until(until))


def open(location: str | os.PathLike[str]) -> Log:
    """Takes whatever `--log` does."""
    return Log(location)


def to_json(answer: msgspec.Struct | Sequence[msgspec.Struct]) -> Any:
    """Plain dicts and lists, as `-o json` has them: for a DataFrame, say."""
    return msgspec.json.decode(msgspec.json.encode(answer))


def _moment(parameter: str, at: At) -> Moment:
    text = at.isoformat() if isinstance(at, datetime) else at
    return parse_end(parameter, None if text is None else str(text))


def _range(start: At, end: At) -> tuple[Moment | None, Moment]:
    return None if start is None else _moment("start", start), _moment("end", end)
