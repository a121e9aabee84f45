"""Inter-pod affinity, topology spread and host ports."""

from collections.abc import Iterable

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.skeletons.fields import PREFERRED, REQUIRED, given, selector
from reckon.events.neighbours import NOBODY, NeighbourRules, PodTerm, Spread


def affinities(rules: NeighbourRules) -> Json:
    towards = (each for each in rules.preferred if each.weight > 0)
    away = (each for each in rules.preferred if each.weight < 0)
    return present(
        podAffinity=_affinity(rules.affinity, towards),
        podAntiAffinity=_affinity(rules.anti_affinity, away),
    )


def spreads(rules: NeighbourRules) -> list[Json]:
    return [
        *(_spread(each, "DoNotSchedule") for each in rules.spreads),
        *(_spread(each, "ScheduleAnyway") for each in rules.preferred_spreads),
    ]


def ports(rules: NeighbourRules) -> list[Json]:
    return [
        {"containerPort": e.port, "hostPort": e.port, "protocol": e.protocol, "hostIP": e.address}
        for e in rules.ports
    ]


def _affinity(required: Iterable[PodTerm], preferred: Iterable[PodTerm]) -> Json:
    weighted = [{"weight": abs(each.weight), "podAffinityTerm": _term(each)} for each in preferred]
    return present(**{REQUIRED: list(map(_term, required)), PREFERRED: weighted})


def _term(term: PodTerm) -> Json:
    pods = term.pods
    return given(
        topologyKey=term.topology_key,
        labelSelector=None if pods == NOBODY else selector(pods.selector),
        namespaces=list(pods.namespaces) or None,
        namespaceSelector=selector(pods.namespace_selector),
    )


def _spread(spread: Spread, otherwise: str) -> Json:
    return present(
        topologyKey=spread.topology_key,
        maxSkew=spread.max_skew,
        whenUnsatisfiable=otherwise,
        labelSelector=selector(spread.pods.selector),
        minDomains=spread.min_domains > 1 and spread.min_domains,
        nodeAffinityPolicy=not spread.honours_affinity and "Ignore",
        nodeTaintsPolicy=spread.honours_taints and "Honor",
    )
