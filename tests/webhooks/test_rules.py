"""Defaults and refusals for queues. tests/simulated/test_queues.py has those about amounts."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import KUEUE
from tests.simulated.queues import admitted, queue, ticket
from tests.simulated.scenes import Scene, manifest, meta, sim

TAINT = {"key": "spot", "effect": "NoSchedule"}
RACKS = {"nodeLabels": {"a": "b"}, "topologyName": "racks"}


def flavor(**spec):
    return manifest(KUEUE, "ResourceFlavor", "f", spec=spec)


def local_queue(to):
    return manifest(KUEUE, "LocalQueue", "lq", spec={"clusterQueue": to})


def hyper_node(*patterns):
    members = [{"type": "Node", "selector": {"regexMatch": {"pattern": p}}} for p in patterns]
    spec = {"tier": 1, "members": members}
    return manifest("topology.volcano.sh/v1alpha1", "HyperNode", "h", spec=spec)


def sized(count):
    body = ticket()
    body["spec"]["podSets"][0]["count"] = count
    return body


@pytest.mark.parametrize(
    ("bodies", "cause"),
    [
        ([flavor(nodeTaints=[{"key": "spot"}])], "effect"),
        ([flavor(tolerations=[TAINT | {"operator": "Exists", "value": "x"}])], "must be empty"),
        ([flavor(topologyName="racks")], "needs at least one of nodeLabels"),
        ([flavor(**RACKS), flavor(**RACKS | {"topologyName": "x"})], "topologyName: cannot be"),
        ([local_queue("a"), local_queue("b")], "clusterQueue: cannot be changed"),
        ([hyper_node()], "at least one member"),
        ([hyper_node("a", "b(")], r"members\[1\].*not a regular expression"),
        ([admitted(sized(2)), sim(sized(3), at="1m")], "count: cannot be changed"),
    ],
)
def test_refusals(bodies, cause):
    with pytest.raises(InputError, match=cause):
        Scene(*bodies)


def test_a_pattern_that_only_re2_knows_is_let_in():
    assert Scene(hyper_node(r"\pL+\z")).names("HyperNode") == ["h"]


def test_an_imported_object_is_the_cluster_as_it_stands():
    assert Scene(meta(hyper_node(), uid="1")).names("HyperNode") == ["h"]


def test_a_workload_with_quota_may_shrink():
    scene = Scene(admitted(sized(2)), sim(sized(1), at="1m")).run()
    assert scene.one("Workload")["spec"]["podSets"][0]["count"] == 1


def test_a_hierarchy_is_given_its_root():
    notes = {"volcano.sh/hierarchy": "eng/dev", "volcano.sh/hierarchy-weights": "2/3"}
    [found] = (
        q
        for q in Scene(meta(queue(), annotations=notes)).all("Queue")
        if q["metadata"]["name"] == "q"
    )
    assert sorted(found["metadata"]["annotations"].values()) == ["1/2/3", "root/eng/dev"]
