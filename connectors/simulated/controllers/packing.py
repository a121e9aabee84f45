"""The autoscaler's own guess at what fits where: selectors, taints, resources, and devices by
their number alone."""

from collections import Counter, defaultdict
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dialects.cluster import normalize_node
from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.kinds import DAEMON_SET, POD, RESOURCE_CLAIM
from reckon.connectors.simulated.api.store import Index, Store
from reckon.connectors.simulated.objects import controller_of, dig, has_ended, name_of, node_of
from reckon.events.observations import NodeSeen
from reckon.events.values import Constraints
from reckon.projections.matching import blocking_taint, node_matches

_DEVICES = "(devices)"


class Ask(NamedTuple):
    constraints: Constraints
    amounts: Counter[str]


class Bin(NamedTuple):
    node: NodeSeen
    free: Counter[str]

    def take(self, ask: Ask) -> bool:
        fits = all(self.free[name] >= n for name, n in ask.amounts.items()) and self._suits(ask)
        if fits:
            self.free.subtract(ask.amounts)
        return fits

    def _suits(self, ask: Ask) -> bool:
        node, pod = self.node, ask.constraints
        if node.cordoned or blocking_taint(node.taints, pod.tolerations):
            return False
        terms = (node_matches(node.name, node.labels, term) for term in pod.affinity)
        return pod.selector.items() <= node.labels.items() and (not pod.affinity or any(terms))


class Packing:
    def __init__(self, store: Store, slices: Index, pods: list[Json]) -> None:
        """`slices` are by their node's name."""
        self._store = store
        self._slices = slices
        self._pods_on: defaultdict[str, list[Json]] = defaultdict(list)
        for pod in pods:
            self._pods_on[node_of(pod)].append(pod)

    @staticmethod
    def daemons_on(store: Store, node: str) -> list[Json]:
        there = (pod for pod in store.all(POD) if node_of(pod) == node and not has_ended(pod))
        return [pod for pod in there if is_daemon(pod) and not pod["spec"].get("resourceClaims")]

    def existing(self, node: Json) -> Bin:
        return self._bin(node, name_of(node), self._pods_on[name_of(node)])

    def fresh(self, node: Json, model: str) -> Bin:
        body = node | {"metadata": node["metadata"] | {"uid": name_of(node)}}
        return self._bin(body, model, list(filter(is_daemon, self._pods_on[model])))

    def ask(self, pod: Json) -> Ask:
        seen = normalize_pod(pod)
        claims = (self._store.get(RESOURCE_CLAIM, seen.namespace, c.claim) for c in seen.claims)
        requests = (r for claim in claims for r in dig(claim, "spec", "devices", "requests") or ())
        devices = sum(_first_choice(each).get("count", 1) for each in requests)
        return Ask(seen.constraints, Counter(seen.requests) + Counter({_DEVICES: devices}))

    def _bin(self, node: Json, slices_of: str, pods: list[Json]) -> Bin:
        seen, slices = normalize_node(node), self._slices.objects(slices_of)
        free = Counter(seen.allocatable)
        free[_DEVICES] = sum(len(each["spec"].get("devices", ())) for each in slices)
        for pod in pods:
            free.subtract(self.ask(pod).amounts)
        return Bin(seen, free)


def is_daemon(pod: Json) -> bool:
    return (controller_of(pod) or {}).get("kind") == DAEMON_SET.name


def _first_choice(request: Json) -> Json:
    choice: Json = request.get("exactly") or next(iter(request.get("firstAvailable", ())), {})
    return choice
