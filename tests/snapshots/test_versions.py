"""A restart reads only the pods that have changed since the last snapshot."""

import pytest

from reckon.connectors.watching import mirror
from reckon.events.snapshots import snapshots
from reckon.replay import Replay
from reckon.snapshots import taking, versions
from tests.scenario import node, play, pod, sim


@pytest.fixture
def run(monkeypatch):
    """Its last snapshot has two running pods, one of which has finished since."""
    with monkeypatch.context() as patch:
        patch.setattr(taking, "FEWEST_EVENTS", 1)
        patch.setattr(taking, "EVENTS_PER_OBJECT", 0)
        run = play(node("a"), pod("steady"), sim(pod("brief"), run="5m"), until="1m")
    taken = snapshots(run.store)
    assert snapshots(run.until("10m").store) == taken
    return run


def read_on_restart(run, monkeypatch):
    read, normalize = [], mirror._normalize

    def noting(dialect, obj):
        read.append((dialect.kind.name, obj["metadata"]["name"]))
        return normalize(dialect, obj)

    monkeypatch.setattr(mirror, "_normalize", noting)
    run.until("20m")
    return {name for kind, name in read if kind == "Pod"}


def test_a_pod_is_read_again_only_if_it_has_changed(run, monkeypatch):
    assert read_on_restart(run, monkeypatch) == {"brief"}


def test_another_build_reads_them_all(run, monkeypatch):
    monkeypatch.setattr(versions, "_build", lambda: "another")
    assert read_on_restart(run, monkeypatch) == {"steady", "brief"}


def test_a_version_is_forgotten_once_the_log_has_moved_past_it(run):
    """Or a pod that a restored etcd has at that version again would pass for unchanged."""
    log = Replay.latest(run.store)
    for recorded in log.rounds():
        log.fold(recorded)
    [(name, recalled)] = log.versions.items()
    assert [log.state.clusters[name].objects[uid].name for uid in recalled] == ["steady"]
