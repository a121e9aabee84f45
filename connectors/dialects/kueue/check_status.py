"""A Workload's entries for its admission checks. Their controllers write to them too, so an edit
changes only the entries that it is about."""

from collections.abc import Sequence
from datetime import datetime

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import LONGEST_MESSAGE, Status
from reckon.connectors.dialects.wire import epoch_ms, timestamp
from reckon.events.workloads import Answer


def all_ready(status: Status) -> bool:
    return len(saying(status, "Ready")) == len(_entries(status))


def saying(status: Status, state: str) -> list[Json]:
    return [each for each in _entries(status) if each.get("state") == state]


def summary(status: Status, state: str) -> str:
    found = sorted(saying(status, state), key=lambda each: each["name"])
    parts = (f'"{c["name"]}"' + (f" ({c['message']})" if c.get("message") else "") for c in found)
    return f"AdmissionCheck{'s' if len(found) > 1 else ''} in {state} state: {'; '.join(parts)}"


def expect(status: Status, names: Sequence[str]) -> None:
    """What their controllers have said stays. A check that no longer applies is dropped."""
    found = {each["name"]: each for each in _entries(status)}
    entries = [found.get(name) or _pending(status, name, "") for name in names]
    status.fields["admissionChecks"] = entries or None


def answer(
    status: Status,
    name: str,
    said: Answer,
    message: str,
    delay_ms: int | None = None,
    updates: Sequence[Json] = (),
) -> None:
    def answered(entry: Json) -> Json:
        new = entry | {"state": said.title(), "message": message[:LONGEST_MESSAGE]}
        if new["state"] != entry.get("state"):
            new["lastTransitionTime"] = timestamp(status.now_ms)
        elif said is Answer.READY:
            return entry
        if delay_ms is not None:
            new["requeueAfterSeconds"] = delay_ms // 1000
        return new | ({"podSetUpdates": list(updates)} if updates else {})

    entries = _entries(status)
    if said is not Answer.PENDING or all(c["name"] != name for c in saying(status, "Ready")):
        status.fields["admissionChecks"] = [
            answered(c) if c["name"] == name else c for c in entries
        ]


def retry_ms(status: Status) -> int | None:
    """The latest time that a check has asked to be tried again at."""
    asking = (each for each in saying(status, "Retry") if each.get("requeueAfterSeconds"))
    return max(
        (_since_ms(status, c) + 1000 * c["requeueAfterSeconds"] for c in asking), default=None
    )


def reset(status: Status, *, rejections: bool) -> None:
    """A rejection stands until it has had its effect."""
    kept = ("Pending",) if rejections else ("Pending", "Rejected")
    if entries := _entries(status):
        fresh = [each if each.get("state") in kept else _reset(status, each) for each in entries]
        status.fields["admissionChecks"] = fresh


def _reset(status: Status, entry: Json) -> Json:
    message = f"Reset to Pending after eviction. Previously: {entry.get('state')}"
    kept = {name: entry[name] for name in entry if name not in ("podSetUpdates", "retryCount")}
    fresh = kept | _pending(status, entry["name"], message)
    if entry.get("state") == "Retry":
        fresh["retryCount"] = min((entry.get("retryCount") or 0) + 1, 2**31 - 1)
    return fresh


def _pending(status: Status, name: str, message: str) -> Json:
    now = timestamp(status.now_ms)
    return {"name": name, "state": "Pending", "message": message, "lastTransitionTime": now}


def _since_ms(status: Status, entry: Json) -> int:
    since = entry.get("lastTransitionTime")
    return min(epoch_ms(datetime.fromisoformat(since)), status.now_ms) if since else status.now_ms


def _entries(status: Status) -> list[Json]:
    return status.fields.get("admissionChecks") or []
