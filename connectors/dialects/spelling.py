"""Values of the log, as Kubernetes spells them."""

from reckon.connectors.client import Json
from reckon.events.values import NodeTerm, Requirement, Toleration

_SUFFIXES = sorted(
    [(1024**n, f"{prefix}i") for n, prefix in enumerate("KMGTPE", 1)]
    + [(1000**n, prefix) for n, prefix in enumerate(["", *"kMGTPE"])],
    reverse=True,
)


def quantity_json(decimal: str) -> str:
    """The API server keeps the notation that it is given, and people read `16Gi` best."""
    if "." in decimal or decimal == "0":
        return decimal
    whole = int(decimal)
    return next(f"{whole // unit}{suffix}" for unit, suffix in _SUFFIXES if whole % unit == 0)


def toleration_json(toleration: Toleration) -> Json:
    written = present(
        key=toleration.key,
        operator=toleration.operator,
        value=toleration.value,
        effect=toleration.effect,
    )
    if toleration.seconds is not None:
        written["tolerationSeconds"] = toleration.seconds
    return written


def term_json(term: NodeTerm) -> Json:
    return present(
        matchExpressions=[requirement_json(r) for r in term.labels],
        matchFields=[requirement_json(r) for r in term.fields],
    )


def requirement_json(requirement: Requirement) -> Json:
    operator = requirement.operator.value
    return present(key=requirement.key, operator=operator, values=list(requirement.values))


def present(**fields: object) -> Json:
    """Leave out what is empty, as the API server does."""
    return {name: value for name, value in fields.items() if value}
