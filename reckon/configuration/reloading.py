"""Reading the configuration again when its files change. A bad one changes nothing."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from reckon.configuration import read_settings
from reckon.connectors.clock import Clock
from reckon.connectors.input_error import InputError
from reckon.events.settings import Settings

logger = logging.getLogger(__name__)

POLL_MS = 1_000
LOOKS_BETWEEN_VETTINGS = 10

# Why the cluster, as it is now, does not allow a change from the first settings to the second.
Vet = Callable[[Settings, Settings], Awaitable[str]]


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
        self.vet: Vet | None = None
        self._vetoed: Settings | None = None  # What the files say, while `vet` objects to it.
        self._looks = 0

    async def run(self, clock: Clock, apply: Callable[[Settings], None]) -> NoReturn:
        while True:
            await clock.sleep(POLL_MS)
            if self._rereadable and await self.look():
                apply(self.settings)

    async def look(self) -> bool:
        """Whether `settings` has changed. A file is read once it is the same at two looks."""
        earlier, self._seen = self._seen, self._stamps()
        if self._seen != earlier:
            return False
        if self._seen == self._read:
            return await self._ask_again()
        self._read, self._vetoed = self._seen, None
        try:
            settings = self._load()
        except InputError as error:
            return self._refuse(str(error))
        if self.vet and (objection := await self.vet(self.settings, settings)):
            self._vetoed, self._looks = settings, 0
            return self._refuse(objection)
        return self._accept(settings)

    async def _ask_again(self) -> bool:
        """An objection ends with no change to any file, and a mounted one cannot be touched."""
        self._looks += 1
        if not (self.vet and self._vetoed) or self._looks % LOOKS_BETWEEN_VETTINGS:
            return False
        return not await self.vet(self.settings, self._vetoed) and self._accept(self._vetoed)

    def _refuse(self, cause: str) -> bool:
        self.failures, self.failing = self.failures + 1, True
        logger.error("the new configuration is refused, and the last good one kept: %s", cause)
        return False

    def _accept(self, settings: Settings) -> bool:
        changed, self.settings = settings != self.settings, settings
        if changed or self.failing:
            self.reloads += 1
            logger.info("the configuration is reloaded from %s", ", ".join(self._paths))
        self.failing, self._vetoed = False, None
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
