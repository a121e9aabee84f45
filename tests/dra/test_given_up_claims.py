"""A claim whose pods were evicted for its devices takes no new ones."""

from reckon.events.decisions import Evicted, Waiting
from tests.dra.objects import claim, device_class, machine, template, user
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import play, sim


def test_a_pod_that_waits_to_join_it_is_told_as_soon_as_the_preemptor_holds_it():
    holder = sim(user("holder", "shared", cpu=3), grace="5m")
    joiner = sim(user("joiner", "shared", cpu=3), at="1s")  # No room beside the holder.
    urgent = sim(user("urgent", template="one", priorityClassName="high"), at="1m")
    objects = device_class(), machine("n", 1, cpu=4), claim("shared"), template("one"), PRIORITIES
    run = play(*objects, holder, joiner, urgent, shares=PREEMPT, until="10m")
    told = [second for second, each in run.decisions(Waiting) if "giving up" in each.reason.subject]
    assert [second for second, _ in run.decisions(Evicted)] == told == [60]
    assert run.nodes == {"urgent": "n"}
