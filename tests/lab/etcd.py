"""A single etcd member."""

import base64
import json
from collections.abc import Iterable
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

from tests.lab.api import CONNECTION_ERRORS, Json
from tests.lab.binaries import binary
from tests.lab.process import LOOPBACK, Process, free_port

PUTS_AT_ONCE = 128  # The most that etcd takes in a transaction.
KEYS_AT_ONCE = 10_000  # Its JSON gateway refuses answers of more than 4 MiB.


class Etcd(Process):
    def __init__(self, folder: Path) -> None:
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        peer = f"http://{LOOPBACK}:{free_port()}"
        super().__init__(
            folder / "etcd.log",
            binary("etcd"),
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            f"--quota-backend-bytes={8 * 2**30}",
            # Without it, the API server's cache of a quiet kind never learns that it is current.
            "--experimental-watch-progress-notify-interval=1s",
        )

    def ready(self) -> bool:
        try:
            return self._call("GET", "/health").get("health") == "true"
        except CONNECTION_ERRORS:
            return False

    def compact(self) -> None:
        """Discard every revision that any client can have seen."""
        # A watch resumes at the revision after the last it saw, so that one must go as well.
        for _ in range(2):
            revision = self._kv("put", {"key": _encoded(b"/lab/compaction")})["header"]["revision"]
        self._kv("compaction", {"revision": revision, "physical": True})

    def take(self, key: bytes) -> bytes:
        """Delete a key, and return what it held."""
        (held,) = self._kv("deleterange", {"key": _encoded(key), "prev_kv": True})["prev_kvs"]
        return base64.b64decode(held["value"])

    def revisions(self, folder: bytes) -> dict[bytes, str]:
        """Of each key's last change, which the API server gives as its resourceVersion."""
        found: dict[bytes, str] = {}
        request = {"range_end": _encoded(folder + b"0"), "keys_only": True, "limit": KEYS_AT_ONCE}
        first, more = folder + b"/", True
        while more:
            page = self._kv("range", request | {"key": _encoded(first)})
            found |= {base64.b64decode(each["key"]): each["mod_revision"] for each in page["kvs"]}
            first, more = next(reversed(found)) + b"\0", page.get("more", False)
        return found

    def put_all(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """By gRPC, since etcd is slow to read so much JSON."""
        import grpc

        address, direct = f"{LOOPBACK}:{self._port}", [("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(address, direct) as channel:
            transact = channel.unary_unary("/etcdserverpb.KV/Txn")
            # TxnRequest.success, which is a RequestOp.request_put, which is a key and a value.
            puts = (_field(2, _field(2, _field(1, key) + _field(2, v))) for key, v in entries)
            while request := b"".join(islice(puts, PUTS_AT_ONCE)):
                transact(request, timeout=120)

    def _kv(self, verb: str, request: Json) -> Json:
        answer = self._call("POST", f"/v3/kv/{verb}", request)
        assert "header" in answer, answer
        return answer

    def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        with closing(HTTPConnection(LOOPBACK, self._port, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body))
            return json.load(connection.getresponse())


def _encoded(key: bytes) -> str:
    return base64.b64encode(key).decode()


def _field(number: int, content: bytes) -> bytes:
    """Of a protobuf message."""
    head, size = [number << 3 | 2], len(content)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + content
