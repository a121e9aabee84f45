"""One real control plane for all of a worker's tests, emptied before each test.

A scheduler sees every node and pod, so a namespace for each test would not keep tests apart.
Installing CRDs takes seconds, so tests run in the order of those that they need, which stay.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from reckon.connectors import crds
from tests.cluster.program import Reckon
from tests.lab import Api, Json, Lab
from tests.lab.kubelet import StandInKubelet
from tests.lab.sweep import CRD

OURS, UPSTREAM = "our CRDs", "upstream CRDs"
LABELS = {
    "": None,
    OURS: {"app.kubernetes.io/managed-by": "reckon"},
    UPSTREAM: {"app.kubernetes.io/managed-by": "upstream"},
}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    here = [n for n, item in enumerate(items) if item.path.is_relative_to(Path(__file__).parent)]
    for n, item in zip(here, sorted((items[n] for n in here), key=_crds_of), strict=True):
        item.add_marker(pytest.mark.cluster)
        # Each group has one worker, and so one control plane.
        item.add_marker(pytest.mark.xdist_group("cluster" if _crds_of(item) == OURS else "crds"))
        items[n] = item


def _crds_of(test: pytest.Item) -> str:
    if "either_crds" in test.fixturenames:
        return test.callspec.params["either_crds"]
    return OURS if "reckon" in test.fixturenames else ""


@pytest.fixture(scope="session")
def control_plane() -> Iterator[Lab]:
    with Lab(controllers=True) as running:
        yield running


@pytest.fixture
def lab(control_plane: Lab, request: pytest.FixtureRequest) -> Lab:
    """etcd, the API server and the controller-manager, with no nodes, pods or CRDs."""
    control_plane.clean(LABELS[_crds_of(request.node)])
    return control_plane


@pytest.fixture
def api(lab: Lab) -> Api:
    return lab.api


@pytest.fixture
def kubelet(lab: Lab) -> Iterator[StandInKubelet]:
    """Bound pods run, and deleted ones go."""
    with lab.kubelet() as stand_in:
        yield stand_in


@pytest.fixture
def uninstalled(lab: Lab, tmp_path: Path) -> Iterator[Reckon]:
    """The program, on a cluster without its CRDs. The test fails unless its log verifies."""
    with Reckon(lab, tmp_path) as program:
        yield program


@pytest.fixture
def reckon(uninstalled: Reckon, api: Api) -> Reckon:
    """The same after `reckon install`."""
    if len(api.list(CRD)) < len(crds.definitions()):
        assert "created" in uninstalled.install()
    else:
        api.create_all(map(crds.standing_queue, crds.STANDING_QUEUES))
    return uninstalled


@pytest.fixture(params=[OURS, pytest.param(UPSTREAM, marks=pytest.mark.long)])
def either_crds(request: pytest.FixtureRequest, uninstalled: Reckon, api: Api) -> Reckon:
    """The same, once with our CRDs, and once where Volcano's and Kueue's were there first."""
    if request.param == OURS:
        return request.getfixturevalue("reckon")
    folder = request.getfixturevalue("shared") / "crds"
    if api.list(CRD):
        api.create_all(map(crds.standing_queue, crds.STANDING_QUEUES))
        return uninstalled
    specs = (each["spec"] for each in crds.definitions())
    theirs = api.create_all(_upstream(folder, s) for s in specs if s["group"] != "reckon.dev")
    assert "left as it is" in uninstalled.install()
    for made in theirs:
        found = api.get(CRD, made["metadata"]["name"])
        assert (found["metadata"]["uid"], found["spec"]) == (made["metadata"]["uid"], made["spec"])
    return uninstalled


def _upstream(folder: Path, ours: Json) -> Json:
    [source] = folder.glob(f"*/{ours['group']}_{ours['names']['plural']}.yaml")
    body = yaml.load(source.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return body | {"metadata": body["metadata"] | {"labels": LABELS[UPSTREAM]}}
