"""The benchmark's clock: when each object appears on a watch.

The API server drops a watch that falls behind, as this one can on a busy machine. It is resumed at
once where it stopped, so each object is still timed once, and none later than the gap's end.
"""

import json
import re
import threading
import time
from collections.abc import Callable
from urllib.parse import urlencode

from tests.lab import Api, Refused
from tests.lab.api import Watch

# Metadata alone, left undecoded, so that watching takes little from what is measured. It also
# costs the API server the same whether the scheduler watches in JSON or in protobuf.
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_ONLY_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
EXPIRED = 410
# Only after a watch that brought nothing, so as not to spin on a server that ends them all.
PAUSE_S = 0.01
_OWN_UID = re.compile(rb'"uid":"([^"]+)"')  # The first in a line: owners' come later.


class Arrivals:
    def __init__(self, api: Api, kind: str, selector: str) -> None:
        self.times: list[float] = []
        self._api = api
        self._kind = kind
        self._selector = selector
        self._uids: set[bytes] = set()
        self._arrived = threading.Event()
        self._awaited = 0
        self._closed = threading.Event()
        self._failure: Exception | None = None
        self._version = self._list()
        self._watch = self._open()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Arrivals":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._watch.close()
        self._thread.join()

    def wait(self, count: int, patience_s: float, check: Callable[[], None]) -> bool:
        """Whether `count` arrive with no gap longer than `patience_s`. `check` may raise."""
        began, self._awaited = time.monotonic(), count
        self._arrived.clear()
        while len(self.times) < count:
            check()
            assert self._failure is None, f"cannot watch {self._kind}: {self._failure!r}"
            if time.monotonic() - max([began, *self.times[-1:]]) > patience_s:
                return False
            self._arrived.wait(0.2)
        return True

    def _follow(self) -> None:
        try:
            while True:
                expired = self._read()
                if self._closed.is_set():
                    return
                if expired:
                    self._version = self._list()
                self._watch = self._open()
                if self._closed.is_set():  # `__exit__` may have closed the one before.
                    self._watch.close()
        except Exception as failure:  # For `wait` to raise, in the thread that can end the run.
            self._failure = failure

    def _read(self) -> bool:
        """Follow the watch to its end. Returns whether the server can no longer resume it."""
        last = error = b""
        for line in self._watch.lines():
            if line.startswith(b'{"type":"ERROR"'):
                error = line
                continue
            last = line
            if line.startswith(b'{"type":"ADDED"'):
                self._note(_OWN_UID.search(line)[1], time.monotonic())
        if last:
            self._version = json.loads(last)["object"]["metadata"]["resourceVersion"]
        if error and json.loads(error)["object"].get("code") == EXPIRED:
            return True
        if not last:
            self._closed.wait(PAUSE_S)
        return False

    def _open(self) -> Watch:
        query = {"fieldSelector": self._selector, "allowWatchBookmarks": "true"}
        while True:
            try:
                return self._api.watch(
                    self._kind, accept=METADATA_ONLY, resourceVersion=self._version, **query
                )
            except Refused as refusal:
                if refusal.status != EXPIRED:
                    raise
            self._version = self._list()

    def _list(self) -> str:
        """Note what the watch has missed, and return the version from which to go on."""
        path = f"{self._api.path(self._kind)}?{urlencode({'fieldSelector': self._selector})}"
        asked = time.monotonic()  # A list shows this moment, however long it takes to arrive.
        listing = self._api.request("GET", path, headers={"Accept": METADATA_ONLY_LIST})
        for item in listing["items"] or ():
            self._note(item["metadata"]["uid"].encode(), asked)
        return listing["metadata"]["resourceVersion"]

    def _note(self, uid: bytes, moment: float) -> None:
        if uid not in self._uids:
            self._uids.add(uid)
            self.times.append(moment)
            if len(self.times) == self._awaited:
                self._arrived.set()
