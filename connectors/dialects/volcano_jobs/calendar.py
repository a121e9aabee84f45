"""Cron schedules, as Kubernetes writes them: five fields, or a word that begins with `@`."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from reckon.connectors.manifests.duration import parse_duration

MINUTE_MS = 60_000
_WORDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_EVERY = "@every "


def zone(name: str | None) -> ZoneInfo:
    """Raises `ValueError`."""
    try:
        return ZoneInfo("UTC" if name is None else name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r:.80} is not a time zone, such as Europe/Paris") from None


class Calendar:
    def __init__(self, schedule: str, time_zone: ZoneInfo) -> None:
        """Raises `ValueError`."""
        self._zone = time_zone
        self._fields = _WORDS.get(schedule, schedule).replace("?", "*")
        self._every_ms = 0
        if "TZ" in schedule:
            raise ValueError("cannot name a time zone: use timeZone")
        if schedule.startswith(_EVERY):
            self._every_ms = parse_duration(schedule.removeprefix(_EVERY))
            if self._every_ms < MINUTE_MS:  # Jobs are named by the minute.
                raise ValueError("cannot be more often than once a minute")
        elif len(self._fields.split()) != 5:
            raise ValueError(f"{schedule!r:.80} is not a schedule of five fields")
        else:
            self._search(0, reverse=False)

    def first_after(self, since_ms: int) -> int | None:
        return since_ms + self._every_ms if self._every_ms else self._search(since_ms, False)

    def latest(self, due_ms: int, until_ms: int) -> int:
        """Of the times from `due_ms`, which is one of them, up to `until_ms`."""
        if self._every_ms:
            return until_ms - (until_ms - due_ms) % self._every_ms
        return max(due_ms, self._search(until_ms + 1_000, reverse=True) or due_ms)

    def written(self, time_ms: int) -> str:
        return self._local(time_ms).isoformat().replace("+00:00", "Z")

    def _search(self, from_ms: int, reverse: bool) -> int | None:
        try:
            found = next(CronSim(self._fields, self._local(from_ms), reverse=reverse), None)
        except (CronSimError, OverflowError) as error:
            raise ValueError(f"{self._fields!r:.80} is not a schedule: {error}") from None
        return int(found.timestamp()) * 1_000 if found else None

    def _local(self, time_ms: int) -> datetime:
        return datetime.fromtimestamp(time_ms // 1_000, self._zone)
