"""The gauges of one moment. A sheet is made afresh, so what has gone leaves no series behind."""

from collections.abc import Callable, Iterable
from functools import partial

from prometheus_client.core import Metric

# Not `cluster`, which many a Prometheus adds to every series itself.
CLUSTER = "reckon_cluster"


class Sheet:
    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def gauge(self, name: str, meaning: str, value: float, /, **labels: str) -> None:
        self._family(name, meaning, "gauge").add_sample(name, labels, float(value))

    def of_cluster(self, cluster: str) -> Callable[..., None]:
        """`gauge`, with the cluster's label."""
        return partial(self.gauge, **{CLUSTER: cluster})

    def counter(self, name: str, meaning: str, value: int, /, **labels: str) -> None:
        family = self._family(name.removesuffix("_total"), meaning, "counter")
        family.add_sample(name, labels, value)

    def collect(self) -> Iterable[Metric]:
        return self._families.values()

    def _family(self, name: str, meaning: str, type: str) -> Metric:
        if name not in self._families:
            self._families[name] = Metric(name, meaning, type)
        return self._families[name]
