"""What passes between the listener and the reader, each message after its length."""

import struct
from http import HTTPStatus

import msgspec

LENGTH = struct.Struct(">I")


class Question(msgspec.Struct, frozen=True):
    topic: str
    parameters: dict[str, str] = {}
    namespaces: frozenset[str] | None = None  # Those that the asker may see. None for all.


class Reply(msgspec.Struct, frozen=True):
    status: int
    body: bytes  # JSON, which the listener passes on unread.


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def reply(self) -> Reply:
        return Reply(int(self.status), msgspec.json.encode({"error": str(self)}))


def framed(message: Question | Reply) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
