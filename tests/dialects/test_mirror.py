from reckon.connectors.client import Listing
from reckon.connectors.kinds import NODE, POD
from reckon.connectors.watching.mirror import Mirror
from reckon.events.observations import Gone, NodeSeen


def node(version, cpu=8, uid="n", **status):
    metadata = {"name": "a", "uid": uid, "resourceVersion": str(version)}
    return {"metadata": metadata, "status": {"allocatable": {"cpu": cpu}} | status}


def sighted(mirror, *nodes):
    return list(map(mirror.sighter(NODE), nodes))


def knowing(*nodes):
    mirror = Mirror({})
    mirror.listed(NODE, Listing(sighted(mirror, *nodes), "9"))
    mirror.drain()
    return mirror


def cpus(mirror):
    return [event.allocatable["cpu"] // 1000 for event in mirror.drain()]


def test_a_heartbeat_is_not_logged_but_its_version_is_kept():
    mirror = knowing(node(1))
    mirror.watched(NODE, node(2, conditions=[{"type": "Ready"}]))
    assert (mirror.drain(), mirror.version("n")) == ([], "2")


def test_a_new_list_logs_only_the_differences_and_departures_first():
    mirror = knowing(node(1, uid="same"), node(2, uid="old"))
    mirror.listed(NODE, Listing(sighted(mirror, node(1, uid="same"), node(20, uid="new")), "20"))
    gone, seen = mirror.drain()
    assert (gone, seen.uid) == (Gone("old"), "new")


def test_a_watch_cannot_take_an_object_back_behind_a_writes_answer():
    mirror = knowing(node(8))
    mirror.answered(NODE, node(10, cpu=10))
    for version in (9, 10, 11):
        mirror.watched(NODE, node(version, cpu=version))
    assert cpus(mirror) == [10, 11]


def test_a_late_answer_neither_undoes_a_change_nor_revives_the_dead():
    mirror = knowing(node(8))
    mirror.answered(NODE, node(7, cpu=7))
    mirror.deleted(NODE, "n")
    mirror.answered(NODE, node(9, cpu=9))
    assert mirror.drain() == [Gone("n")]


def test_an_object_created_during_a_list_is_not_taken_for_gone():
    mirror = knowing()
    mirror.expect_listing(NODE)
    mirror.answered(NODE, node(12, cpu=12))
    mirror.listed(NODE, Listing([], "11"))
    assert cpus(mirror) == [12]


def test_an_answer_that_overtakes_a_page_of_a_list_stands():
    mirror = knowing(node(8))
    mirror.expect_listing(NODE)
    page = sighted(mirror, node(10, cpu=10))
    assert mirror.drain() == []
    mirror.answered(NODE, node(12, cpu=12))
    mirror.listed(NODE, Listing(page, "11"))
    assert (cpus(mirror), mirror.version("n")) == ([12], "12")


def test_neighbours_in_a_list_share_what_they_have_in_common():
    first, second, third = sighted(Mirror({}), node(1), node(2, uid="m"), node(3, 4, uid="o"))
    assert second.seen.allocatable is first.seen.allocatable
    assert (second.seen.uid, third.seen.allocatable["cpu"]) == ("m", 4000)


def test_the_mirror_shares_the_states_copy_unless_that_is_behind():
    mirror, folded = knowing(node(1)), knowing(node(1)).get("n", NodeSeen)
    mirror.adopt([folded], {"n": folded})
    assert mirror.get("n", NodeSeen) is folded
    mirror.watched(NODE, node(2, cpu=2))
    mirror.adopt(mirror.drain(), {"n": folded})
    assert mirror.get("n", NodeSeen).allocatable["cpu"] == 2000


def test_a_pod_with_an_operator_from_the_future_still_takes_its_room():
    term = {"matchExpressions": [{"key": "driver", "operator": "SemverGt"}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    spec = {
        "containers": [{"resources": {"requests": {"cpu": 2}}}],
        "affinity": {"nodeAffinity": required},
    }
    mirror = Mirror({})
    mirror.watched(
        POD, {"metadata": {"name": "p", "uid": "p", "resourceVersion": "1"}, "spec": spec}
    )
    [seen] = mirror.drain()
    assert seen.requests["cpu"] == 2000
    assert "SemverGt" in seen.unsupported[0]
