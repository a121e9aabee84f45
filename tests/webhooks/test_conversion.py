"""Kueue's two versions say the same, in either direction."""

from copy import deepcopy

import pytest

from reckon.connectors.dialects.kueue.versions import converted
from reckon.connectors.kinds import KUEUE, OLDER_KUEUE
from tests.simulated.scenes import manifest

LEVELS = ["rack", "host"]
DOMAINS = [{"values": ["r", "node-1"], "count": 2}, {"values": ["r", "node-2"], "count": 3}]
HOSTS = {"individual": {"prefix": "node-", "roots": ["1", "2"]}}
SLICE = {
    "domainCount": 2,
    "valuesPerLevel": [{"universal": "r"}, HOSTS],
    "podCounts": {"individual": [2, 3]},
}
CLASS = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}
SOURCE = "kueue.x-k8s.io/workloadpriorityclass"


def placed(**topology):
    assignment = {"name": "main", "topologyAssignment": {"levels": LEVELS} | topology}
    return {"admission": {"clusterQueue": "cq", "podSetAssignments": [assignment]}}


@pytest.mark.parametrize(
    ("kind", "part", "older", "newer"),
    [
        ("ClusterQueue", "spec", {"cohort": "all"}, {"cohortName": "all"}),
        (
            "LocalQueue",
            "status",
            {"flavorUsage": [{"name": "f"}]},
            {"flavorsUsage": [{"name": "f"}]},
        ),
        (
            "Workload",
            "spec",
            {"priorityClassName": "high", "priorityClassSource": SOURCE},
            {"priorityClassRef": CLASS},
        ),
        (
            "Workload",
            "status",
            {"accumulatedPastExexcutionTimeSeconds": 5},
            {"accumulatedPastExecutionTimeSeconds": 5},
        ),
        ("Workload", "status", placed(domains=DOMAINS), placed(slices=[SLICE])),
        ("Workload", "spec", {"preemptionGates": ["new"]}, {"preemptionGates": ["new"]}),
    ],
)
def test_each_spelling_goes_there_and_back(kind, part, older, newer):
    older, newer = (
        manifest(OLDER_KUEUE, kind, "x", **{part: older}),
        manifest(KUEUE, kind, "x", **{part: newer}),
    )
    given = deepcopy((older, newer))
    assert (converted(newer, OLDER_KUEUE), converted(older, KUEUE)) == given
    assert (older, newer) == given


def test_slices_of_any_encoding_become_domains():
    hosts = {"individual": {"suffix": ".x", "roots": ["a"]}}
    other = {"domainCount": 1, "valuesPerLevel": [hosts, hosts], "podCounts": {"universal": 7}}
    newer = manifest(KUEUE, "Workload", "w", status=placed(slices=[SLICE, other]))
    expected = placed(domains=[*DOMAINS, {"values": ["a.x", "a.x"], "count": 7}])
    assert converted(newer, OLDER_KUEUE)["status"] == expected


def test_an_old_manifest_that_is_edited_and_applied_again_takes_effect():
    spec = {"admissionChecks": ["a"], "flavorFungibility": {"whenCanBorrow": "Borrow"}}
    stored = converted(manifest(OLDER_KUEUE, "ClusterQueue", "cq", spec=spec), KUEUE)
    read = converted(stored, OLDER_KUEUE)
    assert converted(read, KUEUE) == stored
    read["spec"]["admissionChecks"] = ["b"]
    assert converted(read, KUEUE)["spec"] == {
        "admissionChecksStrategy": {"admissionChecks": [{"name": "b"}]},
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch"},
    }


@pytest.mark.parametrize("slices", [7, [{}], [SLICE | {"domainCount": 10**12}]])
def test_a_malformed_part_is_carried_along(slices):
    newer = manifest(KUEUE, "Workload", "w", spec=[], status=placed(slices=slices))
    assert converted(newer, OLDER_KUEUE) == newer | {"apiVersion": OLDER_KUEUE}
