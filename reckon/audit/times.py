"""Times as the log has them, in milliseconds, and as people read them."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def format_time(time_ms: int) -> str:
    """RFC 3339, exact, so that it can be given to `--at`."""
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return (EPOCH + time_ms * MILLISECOND).isoformat(timespec=precision).replace("+00:00", "Z")
