"""Results kept in a JSON file, by scenario, each with the machine that gave it."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.targets import Target
from benchmarks.trial import Result


class Record(NamedTuple):
    hardware: str
    scale: float
    runs: list[Result]


def load(path: Path) -> dict[str, Record]:
    """A file that is not there yet holds nothing."""
    if not path.exists():
        return {}
    try:
        return {
            name: _record(**kept) for name, kept in msgspec.json.decode(path.read_bytes()).items()
        }
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"{path} does not hold benchmark results: {error}") from error


def keep(path: Path, scenario: str, record: Record) -> None:
    """Replaces that scenario's results, and leaves the others."""
    records = load(path) | {scenario: record}
    document = {name: _plain(records[name]) for name in sorted(records)}
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(
        msgspec.json.format(msgspec.json.encode(document, enc_hook=float), indent=1) + b"\n"
    )
    draft.replace(path)


def _plain(record: Record) -> dict:
    runs = [
        {"rows": run.rows, "targets": [target._asdict() for target in run.targets]}
        for run in record.runs
    ]
    return {"title": record.runs[0].title, **record._asdict(), "runs": runs}


def _record(title: str, hardware: str, scale: float, runs: list[dict]) -> Record:
    results = [
        Result(title, _rows(run["rows"]), targets=[Target(**each) for each in run["targets"]])
        for run in runs
    ]
    return Record(hardware, scale, results)


def _rows(kept: dict[str, dict[str, float | None]]) -> dict[str, dict[str, float]]:
    """JSON has null for a figure that is not a number."""
    return {
        name: {column: float("nan") if figure is None else figure for column, figure in row.items()}
        for name, row in kept.items()
    }
