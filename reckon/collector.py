"""Python's garbage collector, for a process that folds a log."""

import gc


def collect_rarely() -> None:
    """State is large and long-lived, and at the default threshold is scanned over and over."""
    gc.set_threshold(50_000, 20, 100)
