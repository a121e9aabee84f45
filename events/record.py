"""One stored record, as bytes. Every backend stores the same ones.

    format  claim  writer  sequence  previous digest  payload  SHA-256 of all before it
    1       1      16      8         32               any      32

A claim has no sequence and no predecessor, and its payload is the writer's schema.
"""

import struct
from hashlib import sha256
from typing import NamedTuple

from reckon.events.errors import Damaged, NotALog

FORMAT = 1
DIGEST_BYTES = 32
_HEADER = struct.Struct(">B?16sQ32s")


class Record(NamedTuple):
    claim: bool
    writer: bytes
    sequence: int
    previous: bytes
    payload: bytes


def seal(record: Record) -> bytes:
    body = _HEADER.pack(FORMAT, *record[:-1]) + record.payload
    return body + sha256(body).digest()


def checksum(stored: bytes) -> bytes:
    return stored[-DIGEST_BYTES:]


def unseal(stored: bytes) -> Record:
    body = stored[:-DIGEST_BYTES]
    if len(body) < _HEADER.size or sha256(body).digest() != checksum(stored):
        raise Damaged("its checksum does not match")
    version, claim, writer, sequence, previous = _HEADER.unpack_from(body)
    if version != FORMAT:
        raise NotALog(f"the log is in format {version}; this Reckon reads format {FORMAT}")
    return Record(claim, writer, sequence, previous, body[_HEADER.size :])
