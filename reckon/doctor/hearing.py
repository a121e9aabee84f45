"""What the readers of files and objects warn of, as lines for a finding."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class _Keeper(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


@contextmanager
def warnings_of(module: str) -> Iterator[list[str]]:
    """They are not printed meanwhile. Do not await inside: other tasks log too."""
    logger, keeper = logging.getLogger(module), _Keeper()
    logger.addHandler(keeper)
    logger.propagate = False
    try:
        yield keeper.lines
    finally:
        logger.propagate = True
        logger.removeHandler(keeper)
