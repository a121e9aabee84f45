"""`scope`, in which a slip must never select more than was meant."""

import re

import pytest

from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.input_error import InputError
from reckon.events.scope import Duty, Scope

HEADER = "apiVersion: reckon.dev/v1alpha1\nkind: Configuration\nscope:\n  "


def test_a_later_file_overrides_the_keys_that_it_has(load):
    first = """namespaceSelector:
    matchLabels: {team: a}
    matchExpressions: [{key: frozen, operator: DoesNotExist}]
  nodeSelector: {matchLabels: {pool: b}}"""
    second = "nodeSelector: {}\n  duties: [admit, place, admit]"
    team, pool = parse_selector("team=a,!frozen"), parse_selector("pool=b")
    assert load(HEADER + first)[0].scope == Scope(team, pool)
    assert load(HEADER + first, HEADER + second)[0].scope == Scope(
        team, (), (Duty.PLACE, Duty.ADMIT)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("namespaces: [a]", "scope.namespaces: unknown field"),
        ("namespaceSelector: {team: a}", "namespaceSelector.team: unknown field; expected match"),
        ("namespaceSelector: team=a", "scope.namespaceSelector: expected"),
        ("namespaceSelector:", "scope.namespaceSelector: has no value"),
        ("nodeSelector: {matchLabels: }", "scope.nodeSelector.matchLabels: has no value"),
        ("nodeSelector: {matchLabels: {canary: true}}", "scope.nodeSelector.matchLabels"),
        ("nodeSelector: {matchLabels: {a b: c}}", "'a b' is not a label's key"),
        ("nodeSelector: {matchExpressions: [{key: a, operator: NotIn}]}", "NotIn needs values"),
        (
            "nodeSelector: {matchExpressions: [{key: a, operator: Gt, values: ['1']}]}",
            "expected In",
        ),
        ("nodeSelector: {matchExpressions: [{key: a, operator: In, value: b}]}", "unknown field"),
        ("nodeSelector: {matchLabels: {pool: }}", "matchLabels.pool: has no value"),
        ("duties: []", "scope.duties"),
        ("duties: [bind]", "scope.duties"),
        ("{nodeSelector: {matchLabels: {a: b}}, duties: [admit]}", "needs the duty place"),
    ],
)
def test_a_slip_is_refused_with_its_line(load, text, cause):
    with pytest.raises(InputError, match=rf"1.yaml:4: .*{re.escape(cause)}"):
        load(HEADER + text)
