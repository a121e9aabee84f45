"""The request mix, which remembers pods that are long gone."""

from collections.abc import Iterator

from reckon.events.values import Value
from reckon.projections.cluster import Cluster
from reckon.projections.mix import Learned, Weighed
from reckon.projections.snapshots.values import Kept


class MixKept(Value, frozen=True):
    pods: int = 0
    recent: tuple[Weighed, ...] = ()
    learned: tuple[Weighed, ...] = ()


VALUES = (MixKept,)


def keep(cluster: Cluster) -> Iterator[Value]:
    mix = cluster.mix
    if mix.pods:
        recent = tuple(Weighed(*each) for each in sorted(mix.recent.items()))
        yield MixKept(mix.pods, recent, mix.learned.habits)


def restore(cluster: Cluster, kept: Kept) -> None:
    own, mix = kept.one(MixKept), cluster.mix
    mix.pods, mix.learned = own.pods, Learned(own.learned)
    mix.recent = {each.habit: each.weight for each in own.recent}
