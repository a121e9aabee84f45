"""What a pod that does not exist yet will request, once the API server has given it defaults."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from reckon.events.policies import Bounds, LimitRangeSeen
from reckon.events.reasons import amount
from reckon.events.values import Resources
from reckon.events.workloads import ContainerRole, ContainerSize, PodSize
from reckon.projections.quota.queues import Queues


def pod_requests(queues: Queues, namespace: str, size: PodSize) -> Resources | str:
    """Or else why no such pod could be created, worded to follow the pod set's name."""
    overhead = size.overhead
    if size.runtime_class and not overhead:
        runtime_class = queues.runtime_classes.get(size.runtime_class)
        overhead = runtime_class.overhead if runtime_class else overhead
    return _requests(size, tuple(queues.limit_ranges.within(namespace)), overhead)


@lru_cache(maxsize=1_024)
def _requests(
    size: PodSize, ranges: tuple[LimitRangeSeen, ...], overhead: Resources
) -> Resources | str:
    containers = [_with_defaults(each, ranges) for each in size.containers]
    total = _sum(containers, [each.requests for each in containers])
    if problem := next(_out_of_range(ranges, containers, total), ""):
        return problem
    for name, whole in size.whole.items():
        total[name] = whole
    total.update(overhead)
    total["pods"] = 1
    return Resources(sorted((+total).items()))


def _with_defaults(container: ContainerSize, ranges: Sequence[LimitRangeSeen]) -> ContainerSize:
    """A container's own limit stands in for its request before any default does."""
    limits, requests = dict(container.limits), container.limits | container.requests
    for each in ranges:
        limits = each.default_limits | limits
        requests = each.default_limits | each.default_requests | requests
    return ContainerSize(container.role, Resources(requests), Resources(limits))


def _sum(containers: Sequence[ContainerSize], each: Sequence[Resources]) -> Counter[str]:
    running: Counter[str] = Counter()
    sidecars: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container, amounts in zip(containers, each, strict=True):
        if container.role is ContainerRole.INIT:
            starting |= sidecars + Counter(amounts)
        else:
            running.update(amounts)
        if container.role is ContainerRole.SIDECAR:
            sidecars.update(amounts)
    return running | starting


def _out_of_range(
    ranges: Sequence[LimitRangeSeen], containers: Sequence[ContainerSize], total: Mapping[str, int]
) -> Iterator[str]:
    for container in containers:
        for name, asked in container.requests.items():
            if asked > container.limits.get(name, asked):
                yield f"requests more {name} than its limit"
    for each in ranges:
        for container in containers:
            for excess in _beyond(each.container, container.requests, container.limits):
                yield f"has a container with {excess} LimitRange {each.name} allows"
        for excess in _beyond(each.pod, total, {}):
            yield f"has {excess} LimitRange {each.name} allows"


def _beyond(
    bounds: Bounds, requests: Mapping[str, int], limits: Mapping[str, int]
) -> Iterator[str]:
    for name, most in bounds.most.items():
        if (asked := max(requests.get(name, 0), limits.get(name, 0))) > most:
            yield f"{amount(name, asked)} {name}, more than"
    for name, least in bounds.least.items():
        if (asked := requests.get(name, 0)) < least:
            yield f"{amount(name, asked)} {name}, less than"
