"""Every kind of job that has an adapter."""

from reckon.connectors.jobs import batch
from reckon.connectors.jobs.adapter import Adapter

ADAPTERS: tuple[Adapter, ...] = (batch.ADAPTER,)

BY_KEY = {adapter.kind.key: adapter for adapter in ADAPTERS}
READ_KINDS = tuple(dict.fromkeys(kind for adapter in ADAPTERS for kind in adapter.reads))
