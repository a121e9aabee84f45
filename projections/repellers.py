"""The anti-affinity of pods that already run, which binds newcomers that have none themselves."""

from collections import Counter

from reckon.events.observations import NamespaceSeen, PodSeen, PodTerm
from reckon.projections.matching import meets_all

_NONE: frozenset[PodTerm] = frozenset()


class Repellers:
    def __init__(self) -> None:
        self.nodes: dict[PodTerm, Counter[str]] = {}  # Where the pods with each term are.
        self.namespaces: dict[str, NamespaceSeen] = {}

    def count(self, pod: PodSeen, node: str, sign: int) -> None:
        for term in pod.repels:
            nodes = self.nodes.setdefault(term, Counter())
            nodes[node] += sign
            if not nodes[node]:
                del nodes[node]
            if not nodes:
                del self.nodes[term]

    def against(self, pod: PodSeen) -> frozenset[PodTerm]:
        if not self.nodes:
            return _NONE
        return frozenset(term for term in self.nodes if self._selects(term, pod))

    def _selects(self, term: PodTerm, pod: PodSeen) -> bool:
        if not meets_all(pod.labels, term.selector):
            return False
        if pod.namespace in term.namespaces:
            return True
        if term.namespace_selector is None:
            return False
        # A namespace that has not been seen yet may well match.
        namespace = self.namespaces.get(pod.namespace)
        return namespace is None or meets_all(namespace.labels, term.namespace_selector)
