"""Reading the configuration again when its files change. A bad one changes nothing."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from reckon.configuration import read_settings
from reckon.connectors.clock import Clock
from reckon.connectors.input_error import InputError
from reckon.events.settings import Settings

logger = logging.getLogger(__name__)

POLL_MS = 1_000


class Reloader:
    def __init__(self, paths: Sequence[str], **flags: object) -> None:
        """`flags` are the settings that come from the command line, and override any file's."""
        self._paths = paths
        self._flags = flags
        # A pipe can be read only once.
        self._rereadable = all(Path(path).is_file() or Path(path).is_dir() for path in paths)
        self._read = self._seen = self._stamps()
        self.settings = self._load()
        self.reloads = 0
        self.failures = 0
        self.failing = False  # Whether the files are now bad, and so not in force.

    async def run(self, clock: Clock, apply: Callable[[Settings], None]) -> NoReturn:
        while True:
            await clock.sleep(POLL_MS)
            if self._rereadable and self.look():
                apply(self.settings)

    def look(self) -> bool:
        """Whether `settings` has changed. A file is read once it is the same at two looks."""
        earlier, self._seen = self._seen, self._stamps()
        if self._seen != earlier or self._seen == self._read:
            return False
        self._read = self._seen
        try:
            settings = self._load()
        except InputError as error:
            self.failures, self.failing = self.failures + 1, True
            logger.error("the new configuration is refused, and the last good one kept: %s", error)
            return False
        changed, self.settings = settings != self.settings, settings
        if changed or self.failing:
            self.reloads += 1
            logger.info("the configuration is reloaded from %s", ", ".join(self._paths))
        self.failing = False
        return changed

    def _load(self) -> Settings:
        return replace(read_settings(self._paths), **self._flags)

    def _stamps(self) -> list[object]:
        """Links are followed, so the swap by which a kubelet updates a ConfigMap shows."""
        stamps: list[object] = []
        for path in map(Path, self._paths):
            try:
                for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                    stat = file.stat()
                    stamps.append((file, stat.st_ino, stat.st_ctime_ns, stat.st_size))
            except OSError as error:
                stamps.append(error.errno)
        return stamps
