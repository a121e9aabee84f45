"""What is done about a fault in `decide`, besides the quarantine: it is told, and saved."""

import logging
import os
import tempfile
from pathlib import Path

from reckon.engine.faults import Fault
from reckon.events.log import Store
from reckon.events.sqlite import SqliteStore
from reckon.projections.state import State

logger = logging.getLogger(__name__)

FOLDER = "RECKON_FAULTS_DIR"
FATAL = "RECKON_FAULTS_FATAL"  # For our own tests, from which no fault may hide.
MOST_SAVED = 10  # Each holds the whole state, and they must not fill the log's volume.


class Triage:
    """One fault often meets many workloads, and each of them again and again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: set[tuple[str, str]] = set()

    def report(self, fault: Fault, state: State) -> None:
        """With the state that the round was decided on. It never fails for want of a file."""
        if os.environ.get(FATAL):
            raise fault
        step, round = fault.quarantine, state.round + 1
        said = f"round {round} quarantines {step.workload or step.lifecycle}"
        if (step.error, step.place) in self._known:
            logger.error("%s, for the same %s in %s", said, step.error, step.place)
            return
        self._known.add((step.error, step.place))
        try:
            saved = f"a reproduction is in {self._save(fault, state)}"
        except Exception as error:  # Whatever made `decide` raise may make this raise too.
            saved = f"no reproduction is saved ({error}): try `reckon export round {round}`"
        logger.error("%s, for a fault in Reckon; %s", said, saved, exc_info=fault.__cause__)

    def _save(self, fault: Fault, state: State) -> Path:
        from reckon.export.reproduction import encode, of_fault

        folder = self._folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        older = sorted(folder.glob("round-*.json"), key=lambda each: each.stat().st_mtime_ns)
        for each in older[: 1 - MOST_SAVED]:
            each.unlink()
        file = folder / f"round-{state.round + 1}.json"
        file.write_bytes(encode(of_fault(state, fault)))
        return file

    def _folder(self) -> Path:
        if stated := os.environ.get(FOLDER):
            return Path(stated)
        if isinstance(store := self._store, SqliteStore) and store.path:
            return store.path.with_name(f"{store.path.name}.faults")
        return Path(tempfile.mkdtemp(prefix="reckon-faults-"))
