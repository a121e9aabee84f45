"""One real control plane for the whole run, emptied before each test.

A scheduler sees every node and pod, so a namespace for each test would not keep tests apart.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.lab import Api, Lab
from tests.lab.kubelet import StandInKubelet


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
def lab(control_plane: Lab) -> Lab:
    """etcd, the API server and the controller-manager, with no nodes, pods or CRDs."""
    control_plane.clean()
    return control_plane


@pytest.fixture
def api(lab: Lab) -> Api:
    return lab.api


@pytest.fixture
def kubelet(lab: Lab) -> Iterator[StandInKubelet]:
    """Bound pods run, and deleted ones go."""
    with lab.kubelet() as stand_in:
        yield stand_in
