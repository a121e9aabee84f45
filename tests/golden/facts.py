"""What this version reads from a log, as plain JSON."""

import json
from pathlib import Path

import msgspec

from reckon.audit.getting import get
from reckon.audit.moment import Moment
from reckon.cli import app
from reckon.events.log import DECIDED, Reader
from reckon.events.snapshots import snapshots
from reckon.events.sqlite import SqliteStore

SETS = Path(__file__).parent
# Facts, and not wording or an order of turns, which a later version may improve.
FIELDS = {
    "nodes": ("name", "allocatable", "requested"),
    "pods": ("namespace", "name", "uid", "node", "status", "requests"),
}
EXPORTS = {
    "export.jsonl": ["jsonl"],
    "export.avro": ["avro"],
    "chargeback.csv": ["chargeback"],
    "round.json": ["round", "3"],
}


def facts(log: Path) -> dict:
    with SqliteStore(log, writable=False) as store:
        names = [each for each in store.streams() if each == DECIDED or each.startswith("observed")]
        streams = {
            name: [plain(event) for batch in Reader(store, name).read() for event in batch.events()]
            for name in names
        }
        taken = [each.round for each in snapshots(store)]
        moments = {"latest": Moment()} | {str(each): Moment(round=each) for each in taken}
        views = {
            f"{kind} at {at}": _view(store, kind, moment)
            for kind in FIELDS
            for at, moment in moments.items()
        }
    return json.loads(json.dumps({"streams": streams, "snapshots": taken, "get": views}))


def plain(event) -> dict:
    return {"type": type(event).__name__, "event": msgspec.to_builtins(event, enc_hook=dict)}


def exports(log: Path, folder: Path) -> None:
    for name, command in EXPORTS.items():
        app(["export", *command, f"--log={log}", "-f", str(folder / name)], standalone_mode=False)


def _view(store, kind: str, moment: Moment) -> list[dict]:
    items = get(store, kind, None, None, moment).items
    kept = ({key: item[key] for key in FIELDS[kind]} for item in items)
    return sorted(kept, key=lambda item: (item.get("namespace", ""), item["name"]))
