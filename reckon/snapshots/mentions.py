"""An index of every string in the events between two snapshots: names, UIDs, nodes, devices.

Its stored form is the sorted CRC-32s of those strings, big-endian. So it takes four bytes for each,
never misses one, and rarely claims one that is not there.
"""

from array import array
from collections.abc import Iterable, Sequence
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from reckon.events.observations import Applied, Failed, Gone, Superseded
from reckon.projections.cluster import Cluster

_STORED = np.dtype(">u4")
_LEAST_ROOM = 1_000


class Mentions:
    def __init__(self, after_round: int) -> None:
        self.after_round = after_round
        self._hashes = array("I")  # A set would take twenty times the memory.
        self._room = _LEAST_ROOM

    def note(self, events: Sequence[object]) -> None:
        self._hashes.extend(_hashes(events))
        if len(self._hashes) > self._room:
            self._hashes = array("I", self._distinct().tobytes())
            self._room = max(_LEAST_ROOM, 2 * len(self._hashes))

    def note_observed(self, cluster: Cluster | None, events: Sequence[object]) -> None:
        """Before they are folded. An end mentions all that its object or its decision did."""
        ended: list[object] = []
        for event in events:
            if cluster and isinstance(event, Gone):
                ended.append(cluster.objects.get(event.uid))
            elif cluster and isinstance(event, Applied | Failed | Superseded):
                entry = cluster.open.get(event.decision)
                ended.append(entry.decision if entry else None)
        self.note([events, ended])

    def stored(self) -> bytes:
        return self._distinct().astype(_STORED).tobytes()

    def _distinct(self) -> NDArray[np.uint32]:
        """In order. `np.unique` is many times slower."""
        ordered = np.sort(np.frombuffer(self._hashes, np.uint32))
        return np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


def mentions_any(stored: bytes, texts: Iterable[str]) -> bool:
    return bool(np.isin(list(_hashes(list(texts))), np.frombuffer(stored, _STORED)).any())


def _hashes(values: object) -> Iterable[int]:
    """By way of JSON, which finds the strings of any event, many times faster than a walk."""
    unescaped = msgspec.json.encode(values).replace(b"\\\\", b"").replace(b'\\"', b"")
    return map(crc32, set(unescaped.split(b'"')[1::2]))
