"""What Kueue's finalizer would keep for ever, once Kueue is gone."""

from reckon.connectors.kinds import KUEUE
from tests.quota.objects import admission_check, admitted, at, flavor, team, ticket, waits
from tests.scenario import meta, play, sim
from tests.simulated.scenes import manifest
from tests.tickets.answers import checked_by, says

IN_USE = "kueue.x-k8s.io/resource-in-use"
KINDS = ("ClusterQueue", "ResourceFlavor", "AdmissionCheck", "Topology")


def deleted(body, time, *others):
    return sim(meta(body, finalizers=[IN_USE, *others]), delete_at=time)


def test_each_goes_when_its_last_user_has_gone():
    topology = manifest(KUEUE, "Topology", "t", spec={"levels": [{"nodeLabel": "rack"}]})
    queue, local = checked_by("budget", quotas={"cpu": 2})
    racks = flavor(topologyName="t", nodeLabels={"pool": "a"})
    guarded = [deleted(each, "1m") for each in (queue, racks, admission_check("budget"), topology)]
    work = sim(ticket("w", "q"), run="10m"), says("1s", "Ready"), at("2m", ticket("late", "q"))
    run = play(guarded, local, *work, ticket("unanswered", "q"), until="5m")
    assert [len(run.all(kind)) for kind in KINDS] == [1, 1, 1, 1]
    assert (admitted(run), waits(run, "late")[1]) == ({"w"}, "ClusterQueue q is being deleted.")
    run.until("1h")
    assert [len(run.all(kind)) for kind in KINDS] == [0, 0, 0, 0]


def test_a_workload_goes_at_once_and_others_finalizers_stay():
    bodies = deleted(ticket("a", "q"), "1m"), deleted(ticket("b", "q"), "1m", "example.com/keep")
    run = play(flavor(), team("q", {"cpu": 2}), *bodies, ticket("c", "q"))
    found = {name: each["metadata"].get("finalizers") for name, each in run.all("Workload").items()}
    assert found == {"b": ["example.com/keep"], "c": None}
    assert "c" in admitted(run)
