"""The benchmark's clock: when each object appears on a watch."""

import threading
import time
from collections.abc import Callable

from tests.lab import Api

# Metadata alone, left undecoded, so that watching takes little from what is measured. It also
# costs the API server the same whether the scheduler watches in JSON or in protobuf.
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class Arrivals:
    def __init__(self, api: Api, kind: str, selector: str) -> None:
        self.times: list[float] = []
        self._kind = kind
        self._watch = api.watch(kind, accept=METADATA_ONLY, fieldSelector=selector)
        self._thread = threading.Thread(target=self._note, daemon=True)

    def __enter__(self) -> "Arrivals":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.close()
        self._thread.join()

    def wait(self, count: int, patience_s: float, check: Callable[[], None]) -> bool:
        """Whether `count` arrive with no gap longer than `patience_s`. `check` may raise."""
        began = time.monotonic()
        while len(self.times) < count:
            check()
            assert self._thread.is_alive(), f"the API server ended the {self._kind} watch"
            if time.monotonic() - max([began, *self.times[-1:]]) > patience_s:
                return False
            time.sleep(0.2)
        return True

    def _note(self) -> None:
        for line in self._watch.lines():
            if line.startswith(b'{"type":"ADDED"'):
                self.times.append(time.monotonic())
