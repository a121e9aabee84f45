"""The whole state as one list of values: its own, and then each cluster's."""

from collections.abc import Iterable

from reckon.events.settings import Settings
from reckon.events.values import Resources, Value
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots import (
    advice,
    agenda,
    batch,
    books,
    decisions,
    devices,
    federation,
    hardware,
    incidents,
    jobs,
    mix,
    objects,
    workloads,
)
from reckon.projections.snapshots.values import Kept
from reckon.projections.state import State


class StateKept(Value, frozen=True):
    round: int
    time_ms: int
    settings: Settings
    advisory: bool = False
    silent_since_ms: Resources = Resources()  # By cluster.


class ClusterKept(Value, frozen=True):
    name: str
    unlisted: tuple[str, ...] | None


_AREAS = (
    *(objects, federation, workloads, hardware, decisions, devices, books),
    *(jobs, batch, advice, incidents, mix, agenda),
)
KEPT: tuple[type[Value], ...] = (
    StateKept,
    ClusterKept,
    *(cls for area in _AREAS for cls in area.VALUES),
)


def keep(state: State) -> list[Value]:
    """Between rounds. The values are frozen, so they can be written out while the state moves on.

    Equal states give equal lists, which is how `verify` checks a snapshot.
    """
    now, silent = state.now, Resources(state.federation.silent)
    own = StateKept(state.round, now.time_ms, now.settings, state.advisory, silent)
    values: list[Value] = [own]
    for cluster in state.clusters.values():
        unlisted = None if cluster.unlisted is None else tuple(sorted(cluster.unlisted))
        values.append(ClusterKept(cluster.name, unlisted))
        for area in _AREAS:
            values += area.keep(cluster)
    return values


def restore(values: Iterable[Value], only: str | None = None) -> State:
    """With `only`, of that one cluster."""
    state, clusters = State(), dict[ClusterKept, list[Value]]()
    for value in values:
        if isinstance(value, StateKept):
            state.round, state.advisory = value.round, value.advisory
            state.now.time_ms, state.now.settings = value.time_ms, value.settings
            state.federation.silent = dict(value.silent_since_ms)
        elif isinstance(value, ClusterKept):
            own = clusters[value] = []
        else:
            own.append(value)
    parts: dict[Cluster, Kept] = {}
    for kept, own in clusters.items():
        if only in (None, kept.name):
            cluster = state.cluster(kept.name)
            cluster.unlisted = None if kept.unlisted is None else set(kept.unlisted)
            parts[cluster] = Kept(own)
    _restore_clusters(state, parts)
    return state


def _restore_clusters(state: State, parts: dict[Cluster, Kept]) -> None:
    """Stage by stage in all of them, since a hub and its members leave marks in each other."""
    for cluster, kept in parts.items():
        objects.restore(cluster, kept)
        federation.restore(cluster, kept)
    state.federation.convene()
    hub_last = sorted(parts.items(), key=lambda part: part[0] is state.federation.hub)
    for cluster, kept in hub_last:
        devices.restore(cluster, kept)
        hardware.restore_workloads(cluster, kept)
        workloads.restore(cluster, kept)
        hardware.restore(cluster, kept)
        devices.restore_withdrawn(cluster, kept)
        cluster.reconsider()
    # Work out all that follows from the above. What comes after would be disturbed by that.
    state.federation.refresh(parts)
    for cluster, kept in hub_last:
        _restore_memories(cluster, kept)
    state.federation.resume()
    for cluster, kept in hub_last:
        agenda.restore(cluster, kept)


def _restore_memories(cluster: Cluster, kept: Kept) -> None:
    decisions.restore(cluster, kept)
    workloads.share_decisions(cluster)
    books.restore(cluster, kept)
    jobs.restore(cluster, kept)
    batch.restore(cluster, kept)
    advice.restore(cluster, kept)
    incidents.restore(cluster, kept)
    mix.restore(cluster, kept)
