"""Placing pods near each other. A workload that does not ask for it passes straight through."""

from collections.abc import Iterator, Sequence

from reckon.engine.gang import place_gang
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.reasons import Reason
from reckon.events.topology import TopologyAssignment
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.workloads import Pod, Shortfall, Workload


def place_minimum(
    trial: Trial, workload: Workload, candidates: Sequence[Candidate], short: Shortfall
) -> Reason | None:
    """Leaves the gang in the trial, or leaves the trial as it was and says why.

    Subgroups and slices are placed whole, so it may place more than `short` calls for.
    """
    return place_gang(trial, candidates, short)


def place_more(trial: Trial, workload: Workload, candidates: Sequence[Candidate]) -> int:
    """Place the first pod, with its subgroup or slice. Returns how many leading pods that was.

    After a 0, no pod of the first one's shape fits. `candidates` may be a deque.
    """
    return int(trial.place_best(candidates[0]))


def refusal(trial: Trial, workload: Workload, candidates: Sequence[Candidate]) -> Reason | None:
    """Why `place_more` placed nothing, if topology is the cause."""
    return None


def assignment(cluster: Cluster, tree: str, node_names: Sequence[str]) -> TopologyAssignment | None:
    """Where pods are, in the words of a Topology. There is one node name for each pod."""
    return None


def eviction_units(workload: Workload) -> list[list[Pod]] | None:
    """What a gang with subgroups can lose, each part whole, in order. None if it has none."""
    return None


def violations(
    cluster: Cluster, workload: Workload, placements: Sequence[Placement]
) -> Iterator[str]:
    """`placements` are all of the workload's in one round."""
    yield from ()
