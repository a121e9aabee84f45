import pytest

from reckon.snapshots import taking


@pytest.fixture
def often(monkeypatch):
    """A snapshot every few rounds, where a real log has one in thousands of events."""
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 25)
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
