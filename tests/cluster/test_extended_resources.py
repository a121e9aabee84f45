"""A pod that asks for `nvidia.com/gpu` gets DRA devices where no device plugin offers it."""

from collections import Counter

import pytest

from tests.cluster.mishaps import REFUSAL, binds_refused
from tests.cluster.seen import bound, devices_taken, why_pending
from tests.lab import eventually
from tests.lab.objects import DRIVER, GPU, device_class, gang, node, pod, resource_slice


@pytest.fixture(autouse=True)
def four_devices(api):
    backing = device_class()
    backing["spec"]["extendedResourceName"] = GPU
    api.create_all([backing, node("dra"), resource_slice("dra", 4)])


def container(name, gpus, resource=GPU, **more):
    return {"name": name, "image": "busybox", "resources": {"limits": {resource: gpus}}, **more}


def test_a_gang_spans_both_kinds_of_node_and_its_claim_goes_with_its_pod(api, kubelet, reckon):
    api.create_all([node("plugin", gpus=4), *gang("train", 2, gpus=4)])
    reckon.start()
    eventually(lambda: len(bound(api)) == 2)

    [claim] = api.list("ResourceClaim")
    [user] = claim["status"]["reservedFor"]
    assert bound(api)[user["name"]] == "dra"
    status = api.get("Pod", user["name"])["status"]["extendedResourceClaimStatus"]
    assert status["resourceClaimName"] == claim["metadata"]["name"]
    assert len(devices_taken(api)) == 4

    api.create(pod("next", gpus=1))
    eventually(lambda: why_pending(api, "next"))
    api.delete("Pod", user["name"])

    eventually(lambda: bound(api, "next") == {"next": "dra"})
    assert len(devices_taken(api)) == 1


@pytest.mark.parametrize(
    ("first", "main", "devices"),
    [
        ([], [container("a", 1), container("b", 2)], 3),
        ([], [container("a", 2, f"deviceclass.resource.kubernetes.io/{DRIVER}")], 2),
        ([container("init", 1)], [container("a", 2)], 2),
        ([container("init", 3)], [container("a", 1)], 3),
        ([container("side", 1, restartPolicy="Always")], [container("a", 2)], 3),
    ],
    ids=["two containers", "implicit name", "small init", "large init", "sidecar"],
)
@pytest.mark.long
def test_every_container_is_given_at_least_what_it_asks(api, reckon, first, main, devices):
    api.create(pod("train", initContainers=first, containers=main))
    run = reckon.start()

    eventually(lambda: bound(api) or "pod default/train" in run.tail())

    assert bound(api) == {"train": "dra"}
    [claim] = api.list("ResourceClaim")
    results = claim["status"]["allocation"]["devices"]["results"]
    assert len(results) == devices
    counts, given = Counter(result["request"] for result in results), Counter()
    status = api.get("Pod", "train")["status"]["extendedResourceClaimStatus"]
    for mapping in status["requestMappings"]:
        given[mapping["containerName"]] += counts[mapping["requestName"]]
    for each in first + main:
        assert given[each["name"]] >= sum(each["resources"]["limits"].values())


def test_an_init_container_that_1_34_cannot_serve_is_told_so_and_holds_nothing(api, reckon):
    main = [container("a", 1), container("b", 1)]
    api.create(pod("train", initContainers=[container("init", 2)], containers=main))

    reckon.start()

    eventually(lambda: "cannot lend the init container init" in why_pending(api, "train"))
    assert api.list("ResourceClaim") == []


def test_a_refused_bind_leaves_no_claim_behind(api, reckon):
    with binds_refused(api, "barred"):
        api.create(pod("barred", gpus=4))
        reckon.start()
        eventually(lambda: REFUSAL in why_pending(api, "barred"))
        eventually(lambda: api.list("ResourceClaim") == [])
        eventually(lambda: "extendedResourceClaimStatus" not in api.get("Pod", "barred")["status"])

    eventually(lambda: bound(api) == {"barred": "dra"})
