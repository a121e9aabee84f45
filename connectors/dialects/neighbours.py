"""A pod's inter-pod affinity, topology spread and host ports, into the log."""

from collections.abc import Iterator, Mapping, Sequence

from reckon.connectors.dialects import pod_wire as wire
from reckon.events.neighbours import (
    ANY_ADDRESS,
    NOBODY,
    HostPort,
    NeighbourRules,
    PodTerm,
    Selection,
    Spread,
)
from reckon.events.values import Operator, Requirement

_NO_RULES = NeighbourRules()


def neighbour_rules(
    spec: wire.PodSpec, namespace: str, own: Mapping[str, str]
) -> NeighbourRules | None:
    """`own` is the pod's labels."""
    towards, away = spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity
    spreads, ports = spec.topology_spread_constraints, tuple(dict.fromkeys(_ports(spec)))
    if not (towards or away or spreads or ports):
        return None
    towards, away = towards or wire.PodAffinity(), away or wire.PodAffinity()

    def term(written: wire.PodAffinityTerm, weight: int = 0) -> PodTerm:
        return PodTerm(written.topology_key, _selection(written, namespace, own), weight)

    rules = NeighbourRules(
        affinity=tuple(map(term, towards.required)),
        anti_affinity=tuple(map(term, away.required)),
        spreads=tuple(_spread(each, namespace, own) for each in spreads if each.required),
        ports=ports,
        preferred=(
            *(term(each.pod_affinity_term, each.weight) for each in towards.preferred),
            *(term(each.pod_affinity_term, -each.weight) for each in away.preferred),
        ),
        preferred_spreads=tuple(_spread(s, namespace, own) for s in spreads if not s.required),
    )
    return None if rules == _NO_RULES else rules


def _selection(term: wire.PodAffinityTerm, namespace: str, own: Mapping[str, str]) -> Selection:
    if term.label_selector is None:
        return NOBODY
    scope = term.namespace_selector
    return Selection(
        _selector(term, own),
        term.namespaces or (() if scope else (namespace,)),
        scope.requirements() if scope else None,
    )


def _spread(written: wire.Spread, namespace: str, own: Mapping[str, str]) -> Spread:
    selector = _selector(written, own)
    return Spread(
        written.topology_key,
        Selection(selector, (namespace,)) if selector else NOBODY,  # Here, empty counts nobody.
        written.max_skew,
        written.min_domains or 1,
        honours_affinity=written.node_affinity_policy != "Ignore",
        honours_taints=written.node_taints_policy == "Honor",
    )


def _selector(rule: wire.Selecting, own: Mapping[str, str]) -> tuple[Requirement, ...]:
    if rule.label_selector is None:
        return ()
    written = rule.label_selector.requirements()
    return (
        *written,
        *_compared(rule.match_label_keys, Operator.IN, written, own),
        *_compared(rule.mismatch_label_keys, Operator.NOT_IN, written, own),
    )


def _compared(
    keys: Sequence[str], operator: Operator, written: Sequence[Requirement], own: Mapping[str, str]
) -> Iterator[Requirement]:
    """Newer API servers merge these in when the pod is made. A later label does not change that."""
    merged = {each.key for each in written if each.operator is operator and len(each.values) == 1}
    return (Requirement(k, operator, (own[k],)) for k in keys if k in own and k not in merged)


def _ports(spec: wire.PodSpec) -> Iterator[HostPort]:
    sidecars = [each for each in spec.init_containers if each.restart_policy == "Always"]
    for container in (*sidecars, *spec.containers):
        for each in container.ports:
            if port := each.host_port or (each.container_port if spec.host_network else 0):
                yield HostPort(port, each.protocol or "TCP", each.host_ip or ANY_ADDRESS)
