"""A second reader of the log, written from its rules. It shares only the events' encoding."""

import struct
from collections import defaultdict
from hashlib import sha256

import zstandard

from reckon.events import avro
from reckon.events.observations import DecisionId, Failed, Superseded

HEADER = struct.Struct(">B?16sQ32s")


class Chain:
    def __init__(self, records):
        self.valid = set()  # The digests of the records that count.
        self.fenced = 0
        self._records, self._read = records, 0
        self._writers, self._sequence, self._schema = [], 0, b""

    def news(self):
        """The batches that have come to count since the last call."""
        unread, self._read = self._records[self._read :], len(self._records)
        for stored in unread:
            _, claim, writer, sequence, _ = HEADER.unpack_from(stored)
            payload = stored[HEADER.size : -sha256().digest_size]
            if claim and writer not in self._writers:
                self._writers.append(writer)
                self._sequence, self._schema = self._sequence + 1, zstandard.decompress(payload)
            elif writer != self._writers[-1]:
                self.fenced += not claim
            elif not claim and sequence == self._sequence + 1:
                self._sequence = sequence
                self.valid.add(stored[-sha256().digest_size :])
                yield avro.decode(payload, self._schema)


class Minutes:
    """What is durable: the decisions by the UIDs that they act on, and which were called off."""

    def __init__(self, broker, cluster):
        self.chains = [Chain(broker.records[name]) for name in ("decided", f"observed.{cluster}")]
        self.called_off = set()
        self._cluster = cluster
        self._decisions = defaultdict(list)

    def decided(self, uid, *kinds):
        self.catch_up()
        return {id: each for id, each in self._decisions[uid] if isinstance(each, kinds)}

    def standing(self, uid, kind):
        """Without those that the log says can no longer take effect, and whose room is free."""
        decided = self.decided(uid, kind).items()
        return [each for id, each in decided if not {(id, ""), (id, uid)} & self.called_off]

    def catch_up(self):
        decided, observed = self.chains
        for round, *decisions in decided.news():
            for index, decision in enumerate(decisions):
                for uid in _targets(decision) if decision.cluster == self._cluster else ():
                    self._decisions[uid].append((DecisionId(round.number, index), decision))
        for batch in observed.news():
            ended = (each for each in batch if isinstance(each, Failed | Superseded))
            self.called_off |= {(each.decision, each.pod) for each in ended}


def _targets(decision):
    pods = [each.pod for each in getattr(decision, "placements", ())]
    pods += (*getattr(decision, "pods", ()), *getattr(decision, "deleted", ()))
    refs = [
        *pods,
        getattr(decision, "ticket", None),
        getattr(getattr(decision, "copy", None), "ref", None),
    ]
    uids = [ref.uid for ref in refs if hasattr(ref, "uid")]
    return [*uids, decision.subject] if hasattr(decision, "subject") else uids
