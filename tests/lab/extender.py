"""Asking the real kube-scheduler which nodes it accepts for a pod, without letting it bind."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.lab.control_plane import Lab
from tests.lab.process import LOOPBACK


@contextmanager
def accepted_nodes(lab: Lab) -> Iterator[dict[str, set[str]]]:
    """Runs kube-scheduler with an extender, which is shown the nodes that passed its filters and
    refuses them all. They are noted by the pod's UID before the pod is marked unschedulable.
    """
    accepted: dict[str, set[str]] = {}

    class Extender(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            accepted[asked["Pod"]["metadata"]["uid"]] = set(asked["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Extender) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://{LOOPBACK}:{server.server_port}"
        extender = {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}
        try:
            with lab.start_scheduler(extenders=[extender], percentageOfNodesToScore=100):
                yield accepted
        finally:
            server.shutdown()
