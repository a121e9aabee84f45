"""What each node has answered to one need, for as long as that answer holds."""

from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reckon.engine.memo import ClusterMemo
from reckon.projections.cluster import Cluster
from reckon.projections.nodes import Column

_UNKNOWN, _IDEAL = 0, 1
_LASTING = -1


class Answers:
    """One column has, for each node, nothing yet, a refusal's code negated, or one more than a
    grant's compromise. The other has the `roaming_changes` for which alone that is true, if any."""

    def __init__(self, values: Column, stamps: Column, roaming_changes: int) -> None:
        values[(stamps != _LASTING) & (stamps != roaming_changes)] = _UNKNOWN
        self._values, self._stamps, self._roaming_changes = values, stamps, roaming_changes

    @classmethod
    def remembered(cls, cluster: Cluster, memo: ClusterMemo, shape: Hashable) -> Self:
        nodes, inventory = cluster.nodes, cluster.devices.inventory
        journals = [nodes.journal, inventory.journal]
        values = memo.column(("devices", shape), nodes, journals, lambda _: _UNKNOWN)
        stamps = memo.column(("device stamps", shape), nodes, [], lambda _: 0)
        return cls(values, stamps, inventory.roaming_changes)

    @classmethod
    def blank(cls, nodes: int) -> Self:
        return cls(np.zeros(nodes, np.int64), np.zeros(nodes, np.int64), _LASTING)

    def grant(self, row: int, compromise: int, roams: bool) -> None:
        self._values[row] = _IDEAL + compromise
        self._stamps[row] = self._roaming_changes if roams else _LASTING

    def refuse(self, rows: int | NDArray[np.bool_], code: int, roams: bool) -> None:
        self._values[rows] = -code
        self._stamps[rows] = self._roaming_changes if roams else _LASTING

    @property
    def unknown(self) -> NDArray[np.bool_]:
        return np.equal(self._values, _UNKNOWN)

    @property
    def compromises(self) -> Column:
        """Negative where nothing is granted."""
        return self._values - _IDEAL

    @property
    def refusals(self) -> Column:
        """Each one's code, and 0 where there is none."""
        return np.maximum(-self._values, 0)
