import gc
from collections.abc import Iterator
from pathlib import Path

import pytest

from reckon.collector import collect_rarely
from tests.lab.kafka import Broker
from tests.lab.redis import Redis


def pytest_collection_finish() -> None:
    """As the program does. Thousands of collected tests would be scanned over and over."""
    gc.freeze()
    collect_rarely()


@pytest.fixture(scope="session")
def shared() -> Path:
    """Third-party traces, CRDs and examples, which are kept beside the repository, not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no third-party test data at {folder}")
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    """One Kafka for the whole run: use `new_log()`, and start it again if you kill it.

    Outside tests/cluster, mark the test `cluster` and `xdist_group("cluster")`.
    """
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def redis_server(tmp_path: Path) -> Iterator[Redis]:
    with Redis(tmp_path) as running:
        yield running
