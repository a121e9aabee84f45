"""Filling an API server some twenty times faster than its API can.

One object of each sort goes through the API, which gives it its defaults and its managed fields.
Copies of what the server stored then go straight into etcd, as from a backup. They differ only in
texts of equal length, so that protobuf stays valid.
"""

from collections.abc import Mapping

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from benchmarks.large.manifests import THEN
from tests.lab import Json, Lab

OWN_UID = "the mould's own UID"
Texts = Mapping[str, str]  # What a copy has, by what the mould has in its place.


class Mould:
    def __init__(self, lab: Lab, body: Json) -> None:
        api, kind = lab.api, body["kind"]
        namespace, name = body["metadata"]["namespace"], body["metadata"]["name"]
        served = api.create(body)
        group = body["apiVersion"].rpartition("/")[0]
        built_in, plural = group in ("", "resource.k8s.io"), f"{kind.lower()}s"
        if built_in and "status" in body:
            served = api.patch(kind, name, {"status": body["status"]}, namespace, "status")
        folder = plural if built_in else f"{group}/{plural}"
        self.kind = kind
        self._uid = served["metadata"]["uid"]
        self._key = f"/registry/{folder}/{namespace}/{name}".encode()
        self._stored, self._served = lab.etcd.take(self._key), msgspec.json.encode(served)
        # An object goes from mould to mould as it changes, and must keep its time of creation.
        for old, new in zip(
            _spellings(served["metadata"]["creationTimestamp"]), _spellings(THEN), strict=True
        ):
            self._stored, self._served = (e.replace(old, new) for e in (self._stored, self._served))

    def served(self, texts: Texts) -> Json:
        """A copy, as the API server would give it."""
        return msgspec.json.decode(self._copy(self._served, texts))

    def key(self, texts: Texts) -> bytes:
        return self._copy(self._key, texts)

    def stored(self, texts: Texts) -> tuple[bytes, bytes]:
        """A copy's key and value in etcd."""
        return self.key(texts), self._copy(self._stored, texts)

    def _copy(self, content: bytes, texts: Texts) -> bytes:
        size = len(content)
        for old, new in texts.items():
            content = content.replace((self._uid if old == OWN_UID else old).encode(), new.encode())
        assert len(content) == size, f"one of {texts} has another length than what it replaces"
        return content


def _spellings(time: str) -> tuple[bytes, bytes]:
    """In JSON and in protobuf."""
    (stamp := Timestamp()).FromJsonString(time)
    return time.encode(), stamp.SerializeToString()
