"""Every kind of job that has an adapter."""

from reckon.connectors.jobs import batch, jobset, kubeflow, ray, spark, trainjob
from reckon.connectors.jobs.adapter import Adapter

ADAPTERS: tuple[Adapter, ...] = (
    batch.ADAPTER,
    jobset.ADAPTER,
    *kubeflow.ADAPTERS,
    trainjob.ADAPTER,
    *ray.ADAPTERS,
    spark.ADAPTER,
)

BY_KEY = {adapter.kind.key: adapter for adapter in ADAPTERS}
_READ = dict.fromkeys(kind for adapter in ADAPTERS for kind in adapter.reads)
READ_KINDS = tuple(kind for kind in _READ if kind.key not in BY_KEY)
READ_CHILDREN = frozenset(kind.key for kind in _READ if kind.key in BY_KEY)
