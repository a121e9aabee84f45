import msgspec
import pytest

from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.dialects.quantity import in_units, parse_quantity


def container(name="main", sidecar=False, **requests):
    policy = {"restartPolicy": "Always"} if sidecar else {}
    return {"name": name, "resources": {"requests": requests}} | policy


def requests(*containers, status=None, **spec):
    pod = {
        "metadata": {"name": "p"},
        "spec": {"containers": containers} | spec,
        "status": status or {},
    }
    return {name: n for name, n in normalize_pod(pod).requests.items() if name != "pods"}


@pytest.mark.parametrize(
    ("written", "milli"),
    [
        ("500m", 500),
        (0.5, 500),
        (".5", 500),
        ("1e3", 10**6),
        ("1E-3", 1),
        (2, 2000),
        ("+1k", 10**6),
        ("100u", 1),
        ("1.1", 1100),
    ],
)
def test_quantities_are_exact_and_round_up(written, milli):
    assert in_units("cpu", parse_quantity(written).nanos) == milli


@pytest.mark.parametrize(
    ("written", "units"), [("1.5Gi", 3 * 2**29), ("1E", 10**18), ("1e999999999", 2**63 - 1)]
)
def test_large_quantities(written, units):
    assert in_units("memory", parse_quantity(written).nanos) == units


@pytest.mark.parametrize("written", ["", "1 Gi", "1GB", "1K", "1gi", "1,5", "0x10", True, "nan"])
def test_what_is_no_quantity_is_refused_with_its_path(written):
    with pytest.raises(msgspec.ValidationError, match=r"quantity.*containers\[0\].resources"):
        requests(container(cpu=written))


def test_containers_add_up_before_anything_is_rounded():
    assert requests(container(cpu="500u"), container(cpu="500u")) == {"cpu": 1}


def test_each_resource_takes_the_larger_of_starting_and_running():
    init = [container(cpu=4, memory=1)]
    assert requests(container(cpu=1, memory=9), initContainers=init) == {"cpu": 4000, "memory": 9}


def test_a_sidecar_runs_beside_the_containers_and_beside_later_init_containers_only():
    sidecar, setup = container(sidecar=True, cpu=2), container(cpu=4)
    assert requests(container(cpu=1), initContainers=[sidecar, setup]) == {"cpu": 6000}
    assert requests(container(cpu=1), initContainers=[setup, sidecar]) == {"cpu": 4000}
    assert requests(container(cpu=3), initContainers=[setup, sidecar]) == {"cpu": 5000}


def test_pod_level_resources_replace_cpu_and_memory_and_overhead_is_added():
    found = requests(
        container(cpu=1, memory=5, **{"nvidia.com/gpu": 1}),
        resources={"requests": {"cpu": 3}},
        overhead={"cpu": "250m", "memory": 2},
    )
    assert found == {"cpu": 3250, "memory": 7, "nvidia.com/gpu": 1}


INFEASIBLE = {
    "conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
}


@pytest.mark.parametrize(
    ("asked", "in_force", "allocated", "extra", "counted"),
    [
        (1, 4, 1, {}, 4000),
        (4, 1, 1, {}, 4000),
        (1, 1, 3, {}, 3000),
        (64, 2, 2, INFEASIBLE, 2000),
        (64, 2, 2, {"resize": "Infeasible"}, 2000),
    ],
)
def test_a_pod_being_resized_holds_the_larger_size(asked, in_force, allocated, extra, counted):
    seen = container(cpu=in_force) | {"allocatedResources": {"cpu": allocated}}
    assert requests(container(cpu=asked), status={"containerStatuses": [seen]} | extra) == {
        "cpu": counted
    }
