"""A race counts only if its pods keep their rules about each other."""

from types import SimpleNamespace

import pytest

from benchmarks.outcome import check_outcome
from benchmarks.scenarios import spread
from benchmarks.trial import Trial


def check(**moved):
    """Ten nodes in five zones, and replica N of each application on node N unless it is moved."""
    made = list(spread.backlog(Trial(0, 0.001, ())).objects())
    for pod in (each for each in made if each["kind"] == "Pod"):
        name = pod["metadata"]["name"]
        pod["spec"]["nodeName"] = f"node-{moved.get(name.replace('-', '_'), name[-1])}"
    check_outcome(SimpleNamespace(list=lambda kind: [o for o in made if o["kind"] == kind]))


def test_pods_that_must_be_apart_may_not_share_a_node():
    check(app_0_1=2, app_0_2=1)
    with pytest.raises(AssertionError, match=r"app-0-1 shares a \S+hostname with app-0-2"):
        check(app_0_1=2)


def test_pods_that_must_be_spread_may_share_a_node_but_not_crowd_a_zone():
    check(app_1_5=0)
    with pytest.raises(AssertionError, match=r"app-1-0 is spread over \S+zone with a skew of 2"):
        check(app_1_1=0)
