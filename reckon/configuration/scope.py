"""`scope` in Reckon's own file. A slip that was passed over here would select the whole cluster."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reckon.configuration.section import Section
from reckon.connectors.dialects.selectors import checked
from reckon.events.scope import Duty, Scope
from reckon.events.values import Operator, Requirement


def apply(section: Section, scope: Scope) -> Scope:
    if "namespaceSelector" in section:
        scope = replace(scope, namespaces=_selector(section.section("namespaceSelector")))
    if "nodeSelector" in section:
        scope = replace(scope, nodes=_selector(section.section("nodeSelector")))
    if duties := section.get("duties", Annotated[tuple[Duty, ...], Meta(min_length=1)]):
        scope = replace(scope, duties=tuple(duty for duty in Duty if duty in duties))
    _refuse_the_rest(section, "namespaceSelector, nodeSelector or duties")
    if scope.nodes and not scope.places:
        key = "duties" if "duties" in section else "nodeSelector"
        raise section.error(key, "a nodeSelector needs the duty place: no other scheduler heeds it")
    return scope


def _selector(section: Section) -> tuple[Requirement, ...]:
    labels = section.section("matchLabels")
    found = [
        _checked(labels, key, Requirement(key, Operator.IN, (labels.get(key, str),)))
        for key in sorted(labels.keys_given())
    ]
    _refuse_nulls(labels)
    for each in section.sections("matchExpressions"):
        key, operator = each.require("key", str), each.require("operator", Operator)
        requirement = Requirement(key, operator, each.get("values", tuple[str, ...], ()))
        _refuse_the_rest(each, "key, operator or values")
        found.append(_checked(section, "matchExpressions", requirement))
    _refuse_the_rest(section, "matchLabels or matchExpressions")
    return tuple(found)


def _checked(section: Section, key: str, requirement: Requirement) -> Requirement:
    try:
        return checked(requirement)
    except ValueError as error:
        raise section.error(key, str(error)) from error


def _refuse_nulls(section: Section) -> None:
    """Such as a template leaves where its variable was not set."""
    for key in section.nulls():
        raise section.error(key, "has no value; give it one, or leave it out")


def _refuse_the_rest(section: Section, known: str) -> None:
    _refuse_nulls(section)
    for key in section.unread():
        raise section.error(key, f"unknown field; expected {known}")
