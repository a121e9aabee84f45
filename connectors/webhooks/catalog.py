"""Every admission rule, in the order in which they are applied."""

from collections.abc import Iterator

from reckon.connectors.webhooks.hook import Hook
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


HOOKS: tuple[Hook, ...] = (
    *_part_of(Duty.ADMIT, *quota_queues.HOOKS, *jobs.HOOKS, *pod_parents.HOOKS, *pod_jobs.HOOKS),
    *_part_of(Duty.OPERATE, *share_queues.HOOKS, *volcano_jobs.HOOKS, *volcano_flows.HOOKS),
    *_part_of(Duty.ADMIT, *federation.HOOKS),
)
