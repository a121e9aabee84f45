"""Carrying a plan out, or only telling it."""

from collections.abc import Callable

from reckon.connectors.applying.gateway import Stale
from reckon.connectors.client import ApiError
from reckon.connectors.clock import Clock
from reckon.connectors.retry import persist
from reckon.migration.changes import Change, Left, Plan

# Their waits add up to 13 s, by when an API server has long stopped calling a removed webhook.
ATTEMPTS = 10


async def carry_out(
    plan: Plan, clock: Clock, tell: Callable[[str], None], *, dry_run: bool, persevere: bool
) -> list[str]:
    """Returns what went wrong. It stops at the first such thing, unless it is to `persevere`."""
    if plan.obstacles and not dry_run:
        return [*plan.obstacles, "nothing was changed"]
    failures = list(plan.obstacles)
    for step in plan.steps:
        if isinstance(step, Left):
            tell(f"left: {step.subject} {step.why}")
        elif dry_run:
            tell(f"{step.subject} {step.deed} (dry run)")
        elif failure := await _make(step, clock):
            failures.append(failure)
            if not persevere:
                break
        else:
            tell(f"{step.subject} {step.deed}")
    if failures and not dry_run:
        failures.append("mend that, and run the same command again")
    return failures


async def _make(change: Change, clock: Clock) -> str:
    try:
        await persist(clock, lambda _: change.make(), ATTEMPTS)
    except Stale:
        pass  # What it was about has gone.
    except (ApiError, ValueError) as error:
        return f"{change.subject}: {error}"
    return ""
