"""Every admission rule, in the order in which they are applied."""

from reckon.connectors.webhooks.hook import Hook

HOOKS: tuple[Hook, ...] = ()
