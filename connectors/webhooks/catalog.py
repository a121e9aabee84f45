"""Every admission rule, in the order in which they are applied."""

from reckon.connectors.webhooks.hook import Hook
from reckon.connectors.webhooks.rules import (
    jobs,
    quota_queues,
    share_queues,
    volcano_flows,
    volcano_jobs,
)

HOOKS: tuple[Hook, ...] = (
    *quota_queues.HOOKS,
    *share_queues.HOOKS,
    *jobs.HOOKS,
    *volcano_jobs.HOOKS,
    *volcano_flows.HOOKS,
)
