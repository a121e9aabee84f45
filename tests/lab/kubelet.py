"""A stand-in for the kubelets of all nodes: bound pods run, and deleted ones go."""

import threading
from contextlib import suppress

from tests.lab.api import CONNECTION_ERRORS, Api, Json, Refused, Watch

RETRY_S = 0.1


class StandInKubelet:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._stopping = threading.Event()
        self._watch: Watch | None = None
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def __enter__(self) -> "StandInKubelet":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        while self._thread.is_alive():
            if self._watch:
                self._watch.close()
            self._thread.join(RETRY_S)

    def finish(self, name: str, namespace: str = "default", phase: str = "Succeeded") -> None:
        """End a pod as if its containers had exited."""
        self._api.patch("Pod", name, {"status": {"phase": phase}}, namespace, "status")

    def _run(self) -> None:
        while not self._stopping.is_set():
            # Every new watch begins with all bound pods, so any failure is mended by starting over.
            with suppress(Refused, *CONNECTION_ERRORS):
                self._watch = self._api.watch("Pod", fieldSelector="spec.nodeName!=")
                for event in self._watch:
                    if self._stopping.is_set():
                        break
                    if event["type"] in ("ADDED", "MODIFIED"):
                        self._tend(event["object"])
            self._stopping.wait(RETRY_S)

    def _tend(self, pod: Json) -> None:
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        try:
            if metadata.get("deletionGracePeriodSeconds"):
                self._let_go(pod)
            elif phase == "Pending" and "deletionTimestamp" not in metadata:
                self._report(pod, "Running")
        except Refused as refusal:
            # The pod has changed or gone, and the watch is about to say so.
            if refusal.status not in (404, 409):
                raise

    def _let_go(self, pod: Json) -> None:
        metadata = pod["metadata"]
        # As a real kubelet does: the Job controller waits for a final phase.
        if pod["status"]["phase"] in ("Pending", "Running"):
            self._report(pod, "Failed")
            return
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
        path = self._api.path("Pod", metadata["namespace"], metadata["name"])
        self._api.request("DELETE", path, options)

    def _report(self, pod: Json, phase: str) -> None:
        metadata = pod["metadata"]
        others = [c for c in pod["status"].get("conditions", ()) if c["type"] != "Ready"]
        ready = {"type": "Ready", "status": str(phase == "Running")}
        change = {
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "status": {"phase": phase, "conditions": [*others, ready]},
        }
        self._api.patch("Pod", metadata["name"], change, metadata["namespace"], "status")
