"""Finding logs that hold every event type, among those that the scenario tests write."""

import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

from reckon.events.avro import EVENT_CLASSES
from reckon.events.log import Reader
from reckon.events.sqlite import SqliteStore
from reckon.snapshots.copying import copy_log
from tests import scenario

TYPES = {each.__name__ for each in EVENT_CLASSES}
MOST_EVENTS = 600


class Harvest:
    """A pytest plugin. It copies each small log that has a type which none before it had."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.logs: dict[Path, set[str]] = {}
        self._folder = folder
        self._deadline = time.monotonic() + seconds
        self._runs: list[scenario.Run] = []

    def pytest_collection_modifyitems(self, items):
        """A test of each file in turn, so that most types are met early."""
        seen: Counter[Path] = Counter()

        def turn(item):
            seen[item.path] += 1
            return seen[item.path]

        items.sort(key=turn)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        make = scenario.Run.__init__

        def noting(run, *arguments, **options):
            make(run, *arguments, **options)
            self._runs[:] = [run]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(scenario.Run, "__init__", noting)
            self._runs.clear()
            result = yield
        for run in self._runs:
            self._consider(run.store, item.path.parent.name)
        if self._met() == TYPES or time.monotonic() > self._deadline:
            item.session.shouldstop = "harvested"
        return result

    def fewest(self, target: Path) -> None:
        """Copy as few as hold all the types that were met."""
        left = self._met()
        while left:
            best = max(self.logs, key=lambda log: len(self.logs[log] & left))
            shutil.copy(best, target)
            left -= self.logs[best]

    def _met(self) -> set[str]:
        return set().union(*self.logs.values())

    def _consider(self, store, topic: str) -> None:
        streams = [name for name in store.streams() if name.startswith(("observed", "decided"))]
        batches = (batch for name in streams for batch in Reader(store, name).read())
        events = [type(event).__name__ for batch in batches for event in batch.events()]
        if len(events) <= MOST_EVENTS and not set(events) <= self._met():
            path = self._folder / f"{topic}-{len(self.logs)}.db"
            with SqliteStore(path, writable=True) as copy:
                copy_log(store, copy)
            self.logs[path] = set(events)
