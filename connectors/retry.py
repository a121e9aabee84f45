"""How requests are retried: for as long as the failure is one that passes."""

import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential

from reckon.connectors.client import CONFLICT, FORBIDDEN, SERVER_ERROR, ApiError
from reckon.connectors.clock import Clock

T = TypeVar("T")

logger = logging.getLogger(__name__)

LONGEST_WAIT_MS = 5_000
# An outage is waited out. But a conflict is answered by reading again, and a 500 may be a broken
# webhook's answer to this one object, so when either keeps coming it counts as a refusal.
# Likewise a missing right: an API server that is starting denies all until it has read the roles.
MOST_TIMES = {CONFLICT: 10, SERVER_ERROR: 12, FORBIDDEN: 8}
_NO_RIGHT = re.compile(r'User ".*" cannot \w+ resource')
_backoff_ms = wait_exponential(multiplier=25, max=LONGEST_WAIT_MS)


async def persist(clock: Clock, attempt: Callable[[bool], Awaitable[T]], limit: int = 0) -> T:
    """Call `attempt` until it returns or is refused, at most `limit` times if one is given.

    `attempt` is told whether it is a repeat. A repeat must read before it writes: the object may
    have changed, or the earlier attempt may have taken effect after all.
    """
    try:
        return await attempt(False)  # Nearly all succeed, and need no retrying machinery.
    except ApiError as error:
        if not _worth_repeating(error):
            raise
        first = error

    repeats = 0
    answers: Counter[int] = Counter()

    async def repeat() -> T:
        nonlocal repeats
        repeats += 1
        if repeats == 1:
            raise first
        return await attempt(True)

    def exhausted(call: RetryCallState) -> bool:
        status = _error(call).status
        answers[status] += 1
        return answers[status] == MOST_TIMES.get(status) or 0 < limit <= call.attempt_number

    retrying = AsyncRetrying(
        retry=retry_if_exception(_worth_repeating),
        wait=lambda call: max(_error(call).retry_after_ms, _backoff_ms(call)),
        stop=exhausted,
        sleep=lambda duration_ms: clock.sleep(int(duration_ms)),
        before_sleep=lambda call: logger.debug("retrying: %s", _error(call)),
        reraise=True,
    )
    return await retrying(repeat)


def _worth_repeating(error: BaseException) -> bool:
    if not isinstance(error, ApiError):
        return False
    no_right = error.status == FORBIDDEN and _NO_RIGHT.search(str(error)) is not None
    return error.passing or error.status == CONFLICT or no_right


def _error(call: RetryCallState) -> ApiError:
    error = call.outcome and call.outcome.exception()
    assert isinstance(error, ApiError)
    return error
