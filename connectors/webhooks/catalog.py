"""Every admission rule, in the order in which they are applied."""

from collections.abc import Iterator
from contextlib import suppress

from reckon.connectors.client import Json
from reckon.connectors.webhooks.hook import Context, Hook, NoSuchQueue, Rule
from reckon.connectors.webhooks.rules import (
    federation,
    jobs,
    pod_jobs,
    pod_parents,
    quota_queues,
    share_queues,
    volcano_flows,
    volcano_jobs,
)
from reckon.events.scope import Duty


def _part_of(duty: Duty, *hooks: Hook) -> Iterator[Hook]:
    return (hook._replace(duty=hook.duty or duty) for hook in hooks)


def _trusting_the_hub(check: Rule) -> Rule:
    def lenient(obj: Json, old: Json | None, context: Context) -> None:
        with suppress(NoSuchQueue):
            check(obj, old, context)

    return lenient


HOOKS: tuple[Hook, ...] = (
    *_part_of(Duty.ADMIT, *quota_queues.HOOKS, *jobs.HOOKS, *pod_parents.HOOKS, *pod_jobs.HOOKS),
    *_part_of(Duty.OPERATE, *share_queues.HOOKS, *volcano_jobs.HOOKS, *volcano_flows.HOOKS),
    *_part_of(Duty.ADMIT, *federation.HOOKS),
)
IN_A_MEMBER = tuple(
    hook._replace(check=_trusting_the_hub(hook.check)) if hook.check else hook for hook in HOOKS
)
