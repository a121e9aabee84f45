"""What a pod takes from its node, by the kubelet's own arithmetic."""

from collections import Counter
from collections.abc import Iterable

from reckon.connectors.dialects.pod_wire import Container, ContainerStatus, Pod
from reckon.connectors.dialects.quantity import NANO
from reckon.connectors.dialects.wire import amounts, resources
from reckon.events.values import Resources

Nanos = Counter[str]


def pod_requests(pod: Pod) -> Resources:
    """Sums are exact; rounding happens once, at the end."""
    statuses = {
        status.name: status
        for status in (*pod.status.container_statuses, *pod.status.init_container_statuses)
    }
    infeasible = pod.status.resize == "Infeasible" or any(
        (condition.type, condition.reason) == ("PodResizePending", "Infeasible")
        for condition in pod.status.conditions
    )

    def needs(container: Container) -> Nanos:
        asked = Counter(amounts(container.resources.requests))
        return _during_resize(asked, statuses.get(container.name), infeasible)

    sidecars, starting = Nanos(), Nanos()
    for container in pod.spec.init_containers:
        if container.restart_policy == "Always":
            sidecars += needs(container)
        else:
            starting |= sidecars + Counter(amounts(container.resources.requests))
    total = _sum(map(needs, pod.spec.containers), sidecars) | starting

    if pod.spec.resources.requests:
        asked = Counter(amounts(pod.spec.resources.requests))
        status = ContainerStatus(
            resources=pod.status.resources, allocated_resources=pod.status.allocated_resources
        )
        held = _during_resize(asked, status, infeasible)
        for name in filter(_set_at_pod_level, asked):
            total[name] = held[name]
    total.update(amounts(pod.spec.overhead))
    total["pods"] = NANO
    return resources(total)


def _during_resize(asked: Nanos, status: ContainerStatus | None, infeasible: bool) -> Nanos:
    """Until a resize has settled, the old and the new size may each be in force."""
    if status is None or status.resources is None:
        return asked
    held = Counter(amounts(status.resources.requests)) | Counter(
        amounts(status.allocated_resources)
    )
    if not infeasible:
        return held | asked
    # Only CPU and memory can be resized, and a status need not repeat the other resources.
    return held | Counter({name: n for name, n in asked.items() if name not in ("cpu", "memory")})


def _sum(parts: Iterable[Nanos], total: Nanos) -> Nanos:
    for part in parts:
        total.update(part)
    return total


def _set_at_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")
