"""`whatif` rebuilds these groups and their claims from the log."""

import pytest

from tests.dra.objects import device_class, machine, template
from tests.native.objects import native_group, native_pods, plugins_group, plugins_pods
from tests.scenario import gang, sim
from tests.whatif.records import example, record
from tests.whatif.test_replay import check_exact

LINK = [{"name": "link", "resourceClaimTemplateName": "one"}]


@pytest.mark.slow
def test_the_example_is_reproduced():
    check_exact(*example("native"))


@pytest.mark.slow
def test_three_groups_of_one_name_take_turns_as_they_did():
    pods = (
        *native_pods("x", 2, "n", cpu=2, resourceClaims=LINK),
        *plugins_pods("x", 2, "p", cpu=2),
    )
    check_exact(
        *record(
            *(device_class(), machine("a", 1, cpu=4), template("one")),
            sim(native_group("x", 2, resourceClaims=LINK), at="1s", delete_at="1h"),
            sim(plugins_group("x", 2), at="2s", delete_at="1h"),
            [sim(each, at="3s", run="5m") for each in pods],
            gang("x", 2, cpu=2, script={"run": "5m"}),
        )
    )
