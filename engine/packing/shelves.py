"""What is left of every node's DRA devices, in columns for each driver."""

import numpy as np

from reckon.projections.cluster import Cluster
from reckon.projections.devices.catalog import WHOLE
from reckon.projections.devices.portions import rests
from reckon.projections.nodes import Column

MOST_RESTS = 8  # Of a node's partly used devices, the emptiest are kept.


class Shelf:
    def __init__(self, rows: int) -> None:
        self.devices: Column = np.zeros(rows, np.int64)
        self.idle: Column = np.zeros(rows, np.int64)
        self.left: Column = np.zeros(rows, np.int64)  # In thousandths, idle devices included.
        self.rests: Column = np.zeros((MOST_RESTS, rows), np.int64)
        self.changes = 0
        self.last_change: Column = np.zeros(rows, np.int64)

    def stock(self, row: int, left: list[int]) -> None:
        partial = sorted((rest for rest in left if rest < WHOLE), reverse=True)
        self.devices[row], self.left[row] = len(left), sum(left)
        self.idle[row] = len(left) - len(partial)
        self.rests[:, row] = (partial + [0] * MOST_RESTS)[:MOST_RESTS]
        self.changes = self.last_change[row] = self.changes + 1


class Shelves:
    """The rows of absent nodes hold anything."""

    def __init__(self) -> None:
        self._by_driver: dict[str, Shelf] = {}
        self._rows = 0
        self._positions = 0, 0

    def of(self, cluster: Cluster) -> dict[str, Shelf]:
        """Brought up to date, for the nodes that the journals name."""
        nodes, inventory = cluster.nodes, cluster.devices.inventory
        if not inventory.pools:
            self._rows = 0
        if self._rows != len(nodes.rows):
            self._by_driver, self._rows, self._positions = {}, len(nodes.rows), (0, 0)
        positions = nodes.journal.position, inventory.journal.position
        if positions == self._positions or not inventory.pools:
            return self._by_driver
        described = nodes.journal.since(self._positions[0])
        used = inventory.journal.since(self._positions[1])
        everything = described is None or used is None
        names = {*(described or ()), *(used or ())}
        for node in filter(None, nodes.rows if everything else map(nodes.get, names)):
            found = rests(inventory, node.name)
            for driver in found.keys() - self._by_driver.keys():
                self._by_driver[driver] = Shelf(self._rows)
            for driver, shelf in self._by_driver.items():
                shelf.stock(node.row, found.get(driver, []))
        self._positions = positions
        return self._by_driver
