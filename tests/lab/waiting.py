"""Waiting for a cluster to reach a state."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(check: Callable[[], T], timeout_s: float = 60, interval_s: float = 0.05) -> T:
    """Call `check` until it returns something true, and return that.

    A failed assertion or a missing key means "not yet"; the last one is reported on timeout.
    The timeout only bounds a failing test, so it is generous.
    """
    deadline = time.monotonic() + timeout_s
    while True:
        cause = None
        try:
            if result := check():
                return result
            last = repr(result)
        except (AssertionError, LookupError) as error:
            cause, last = error, repr(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"not true after {timeout_s} s; last saw {last}") from cause
        time.sleep(interval_s)
