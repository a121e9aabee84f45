"""What a daemon says on standard error, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime
from typing import Annotated

import typer

from reckon.cli.options import Format
from reckon.cli.output import complain

LogFormat = Annotated[Format, typer.Option(help="How to write messages on standard error.")]


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def use(format: Format) -> None:
    if format is Format.JSON:
        logging.captureWarnings(True)
        for handler in logging.getLogger().handlers:
            handler.setFormatter(JsonLines())


def last_words(error: Exception) -> None:
    if in_json():
        logging.getLogger("reckon").critical("%s", error)
    else:
        complain(error)


def in_json() -> bool:
    return any(isinstance(each.formatter, JsonLines) for each in logging.getLogger().handlers)
