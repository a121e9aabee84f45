"""Every admission rule, in the order in which they are applied."""

from reckon.connectors.webhooks.hook import Hook
from reckon.connectors.webhooks.rules import (
    jobs,
    pod_jobs,
    pod_parents,
    quota_queues,
    share_queues,
    volcano_flows,
    volcano_jobs,
)

HOOKS: tuple[Hook, ...] = (
    *quota_queues.HOOKS,
    *share_queues.HOOKS,
    *jobs.HOOKS,
    *pod_parents.HOOKS,
    *pod_jobs.HOOKS,
    *volcano_jobs.HOOKS,
    *volcano_flows.HOOKS,
)
