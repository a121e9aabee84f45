"""Changing a ResourceClaim that the API server cannot patch.

The server keeps opaque driver parameters as the bytes that it was given, and compares those bytes
to see that a spec or an allocation is unchanged. A patch writes them out again, compact and with
sorted keys. So if a claim's author did otherwise, as Python's `json.dumps` does, every patch is
refused as a change to an immutable field. Only the protobuf form carries the bytes as they are.
Here that form is edited by field number, which Kubernetes never changes, and the rest is kept.
"""

from collections.abc import Iterator
from typing import NamedTuple

from reckon.connectors.client import Json

FORM = "vnd.kubernetes.protobuf"

_MAGIC = b"k8s\0"
_VARINT, _BYTES = 0, 2  # The only wire types in a claim's outer messages.
_OBJECT = 2  # Of the envelope.
_METADATA, _STATUS = 1, 3
_PRECONDITIONS, _FINALIZERS = {"uid": 5, "resourceVersion": 6}, 14
_RESERVED_FOR = 2
_CONSUMER = {"apiGroup": 1, "resource": 3, "name": 4, "uid": 5}


class _Field(NamedTuple):
    number: int
    content: bytes
    encoded: bytes


def covers(patch: Json) -> bool:
    """Whether the patch changes only finalizers and reservations, and of a known version."""
    metadata = patch.get("metadata", {})
    return (
        patch.keys() <= {"metadata", "status"}
        and "resourceVersion" in metadata
        and metadata.keys() <= {"finalizers", *_PRECONDITIONS}
        and patch.get("status", {}).keys() <= {"reservedFor"}
    )


def patched(stored: bytes, patch: Json, strategic: bool) -> bytes:
    """The claim after a patch that `covers` accepts. A strategic one adds to lists."""
    envelope = stored.removeprefix(_MAGIC)
    claim = _one(envelope, _OBJECT)
    metadata = _metadata(_one(claim, _METADATA), patch["metadata"], strategic)
    claim = _with(claim, _METADATA, [metadata])
    if patch.get("status"):
        status = _status(_one(claim, _STATUS), patch["status"]["reservedFor"], strategic)
        claim = _with(claim, _STATUS, [status])
    return _MAGIC + _with(envelope, _OBJECT, [claim])


def _metadata(metadata: bytes, patch: Json, strategic: bool) -> bytes:
    for key, number in _PRECONDITIONS.items():
        if key in patch:
            metadata = _with(metadata, number, [patch[key].encode()])
    if "finalizers" not in patch:
        return metadata
    kept = _all(metadata, _FINALIZERS) if strategic and patch["finalizers"] else []
    added = [each.encode() for each in patch["finalizers"] or ()]
    return _with(metadata, _FINALIZERS, kept + [each for each in added if each not in kept])


def _status(status: bytes, changes: list[Json] | None, strategic: bool) -> bytes:
    kept = _all(status, _RESERVED_FOR) if strategic and changes else []
    consumers = {_one(each, _CONSUMER["uid"]).decode(): each for each in kept}
    for change in changes or ():
        if change.get("$patch") == "delete":
            consumers.pop(change["uid"], None)
        else:
            parts = (_encode(_CONSUMER[key], text.encode()) for key, text in change.items())
            consumers[change["uid"]] = b"".join(parts)
    return _with(status, _RESERVED_FOR, list(consumers.values()))


def _one(message: bytes, number: int) -> bytes:
    return b"".join(_all(message, number))


def _all(message: bytes, number: int) -> list[bytes]:
    return [field.content for field in _fields(message) if field.number == number]


def _with(message: bytes, number: int, contents: list[bytes]) -> bytes:
    others = [field.encoded for field in _fields(message) if field.number != number]
    return b"".join(others + [_encode(number, content) for content in contents])


def _fields(message: bytes) -> Iterator[_Field]:
    start = 0
    while start < len(message):
        tag, after_tag = _read_varint(message, start)
        if tag & 7 not in (_VARINT, _BYTES):
            raise ValueError("the API server sent a claim in a form that is not known")
        length, after_length = _read_varint(message, after_tag)
        end = after_length + (length if tag & 7 == _BYTES else 0)
        yield _Field(tag >> 3, message[after_length:end], message[start:end])
        start = end


def _encode(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | _BYTES) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read_varint(message: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("the API server sent a claim that is cut short")
