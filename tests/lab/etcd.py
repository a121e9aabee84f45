"""A single etcd member."""

import base64
import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from tests.lab.api import CONNECTION_ERRORS, Json
from tests.lab.binaries import binary
from tests.lab.process import LOOPBACK, Process, free_port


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
            key = base64.b64encode(b"/lab/compaction").decode()
            revision = self._call("POST", "/v3/kv/put", {"key": key})["header"]["revision"]
        answer = self._call("POST", "/v3/kv/compaction", {"revision": revision, "physical": True})
        assert "header" in answer, answer

    def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        with closing(HTTPConnection(LOOPBACK, self._port, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body))
            return json.load(connection.getresponse())
