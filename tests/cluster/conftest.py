"""One real control plane for the whole run, emptied before each test.

A scheduler sees every node and pod, so a namespace for each test would not keep tests apart.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from reckon.connectors import crds
from tests.cluster.program import Reckon
from tests.lab import Api, Lab
from tests.lab.kubelet import StandInKubelet

OUR_CRDS = {"app.kubernetes.io/managed-by": "reckon"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def control_plane() -> Iterator[Lab]:
    with Lab(controllers=True) as running:
        yield running


@pytest.fixture
def lab(control_plane: Lab, request: pytest.FixtureRequest) -> Lab:
    """etcd, the API server and the controller-manager, with no nodes, pods or CRDs."""
    # The API server delays writes to a new CRD by seconds, so ours stays for a test that needs it.
    control_plane.clean(OUR_CRDS if "reckon" in request.fixturenames else None)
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
    if len(api.list("CustomResourceDefinition")) < len(crds.definitions()):
        uninstalled.install()
    else:
        api.create_all(map(crds.standing_queue, crds.STANDING_QUEUES))
    return uninstalled
