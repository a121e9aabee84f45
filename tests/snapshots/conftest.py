import pytest

from reckon.snapshots import taking
from tests.snapshots import logs


def _snapshot_often(patch):
    patch.setattr(taking, "FEWEST_EVENTS", 25)
    patch.setattr(taking, "EVENTS_PER_OBJECT", 0)


@pytest.fixture
def often(monkeypatch):
    """A snapshot every few rounds, where a real log has one in thousands of events."""
    _snapshot_often(monkeypatch)


@pytest.fixture(scope="session")
def original():
    with pytest.MonkeyPatch.context() as patch:
        _snapshot_often(patch)
        return logs.procession().store


@pytest.fixture
def procession(original):
    return logs.clone(original)
