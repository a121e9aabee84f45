"""Starting, disturbing and stopping the servers."""

import json
import os
import shutil
import signal
import ssl
import tempfile
from contextlib import ExitStack, closing
from http.client import HTTPSConnection
from pathlib import Path

from tests.lab import flags
from tests.lab.api import CONNECTION_ERRORS, Api, Json
from tests.lab.binaries import NEWEST, binary
from tests.lab.credentials import Credentials
from tests.lab.etcd import Etcd
from tests.lab.kubelet import StandInKubelet
from tests.lab.process import LOOPBACK, LastWill, Process, free_port
from tests.lab.sweep import sweep
from tests.lab.waiting import eventually


class Lab:
    """etcd and an API server with all of DRA on, for the length of a `with` block.

    Files go in `folder`, which is kept, or else in a temporary one, which is not.
    """

    api: Api
    folder: Path
    kubeconfig: Path

    def __init__(
        self,
        *,
        controllers: bool = False,
        scheduler: bool = False,
        folder: Path | None = None,
        release: str = NEWEST,
    ) -> None:
        self.release = release
        self._controllers = controllers
        self._scheduler = scheduler
        self._kept_folder = folder
        self._stack = ExitStack()
        self.port = free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"

    def __enter__(self) -> "Lab":
        try:
            self._start()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def clean(self, spared_crds: Json | None = None) -> None:
        """Remove what tests make, CRDs and namespaces included, far faster than a new start.

        CRDs with the labels `spared_crds` are only emptied.
        """
        sweep(self.api, spared_crds, self.release)

    def kubeconfig_for(self, role: Json, path: Path) -> Path:
        """Write a kubeconfig for a new account that has this ClusterRole and nothing else."""
        api, name = self.api, role["metadata"]["name"]
        named = {"metadata": {"name": name}}
        if not api.find("ClusterRole", name):
            api.create(role)
            binding = {
                "apiVersion": role["apiVersion"],
                "kind": "ClusterRoleBinding",
                "roleRef": {"kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
            }
            api.create(binding | named)
        api.create({"apiVersion": "v1", "kind": "ServiceAccount", **named})
        return self.kubeconfig_of(name, path)

    def kubeconfig_of(self, account: str, path: Path, namespace: str = "default") -> Path:
        """Write a kubeconfig for a ServiceAccount that exists."""
        request = self.api.path("ServiceAccount", namespace, account, "token")
        token = self.api.request("POST", request, {"spec": {}})["status"]["token"]
        config = json.loads(self.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": token}
        path.write_text(json.dumps(config))
        return path

    def audited(self, account: str = flags.SHADOW) -> list[Json]:
        """The API server's own record of each request that one of `flags.AUDITED` has made."""
        *lines, _ = (self.folder / flags.AUDIT_LOG).read_text().split("\n")
        received = (each for each in map(json.loads, lines) if each["stage"] == "RequestReceived")
        return [each for each in received if each["user"]["username"].endswith(f":{account}")]

    def cpu_s(self) -> float:
        """What etcd and the API server have used so far."""
        return self.etcd.cpu_s() + self._api_server.cpu_s()

    def kubelet(self) -> StandInKubelet:
        """Within `with lab.kubelet():`, bound pods run and deleted ones go."""
        return StandInKubelet(self.api)

    def stop_api_server(self) -> None:
        self._api_server.kill()

    def drain_api_server(self) -> None:
        """Stop it in good order: its watches end without an error, and so will be resumed."""
        self._api_server.terminate()

    def start_api_server(self) -> None:
        settings = flags.api_server(self.port, self.etcd.url, self._credentials, self.release)
        settings += flags.auditing(self.folder)
        self._api_server = self._serve("kube-apiserver", settings, self.port, "/readyz")

    def restart_api_server(self) -> None:
        """Kill it and start it again on the same port, with the same data."""
        self.stop_api_server()
        self.start_api_server()

    def upgrade(self, release: str) -> None:
        """Replace the API server with another release's, on the same port and data."""
        self.release = release
        self.restart_api_server()
        self.api.forget()

    def expire_watches(self) -> None:
        """Cut every watch, and have the server answer 410 to any that tries to resume.

        Compaction alone would not do: the API server serves watches from a history of its own.
        """
        self.stop_api_server()
        self.etcd.compact()
        self.start_api_server()

    def back_up_etcd(self) -> None:
        """As a snapshot of its disk would."""
        os.kill(self.etcd.pid, signal.SIGSTOP)
        try:
            shutil.copytree(self.folder / "etcd", self.folder / "etcd.backup")
        finally:
            os.kill(self.etcd.pid, signal.SIGCONT)

    def restore_etcd(self) -> None:
        """With its revision, so resourceVersions go back."""
        self.stop_api_server()
        self.etcd.kill()
        shutil.rmtree(self.folder / "etcd")
        (self.folder / "etcd.backup").rename(self.folder / "etcd")
        self._start_etcd()
        self.start_api_server()

    def start_controller_manager(self) -> Process:
        port = free_port()
        settings = flags.controller_manager(port, self.kubeconfig, self.release)
        return self._serve("kube-controller-manager", settings, port, "/healthz")

    def start_scheduler(self, **configured: object) -> Process:
        """The real kube-scheduler, serving `default-scheduler`."""
        port = free_port()
        configuration = self.folder / "kube-scheduler.json"
        configuration.write_text(
            json.dumps(flags.scheduler_configuration(self.kubeconfig) | configured)
        )
        settings = flags.scheduler(port, configuration, self.release)
        return self._serve("kube-scheduler", settings, port, "/readyz")

    def _start(self) -> None:
        self.folder = (self._kept_folder or self._temporary_folder()).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._credentials = credentials = Credentials(self.folder, self.url)
        self.kubeconfig = credentials.kubeconfig
        self._start_etcd()
        self.start_api_server()
        self.api = Api(self.port, credentials.token, credentials.authority)
        self._stack.callback(self.api.forget)
        eventually(lambda: self.api.get("Namespace", "default"))
        if self._controllers:
            self.start_controller_manager()
        if self._scheduler:
            self.start_scheduler()

    def _start_etcd(self) -> None:
        self.etcd = self._stack.enter_context(Etcd(self.folder))
        self.etcd.wait_until(self.etcd.ready)

    def _temporary_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="reckon-lab-")
        self._stack.callback(LastWill("rm", "-rf", folder.name).revoke)
        return Path(self._stack.enter_context(folder))

    def _serve(self, name: str, settings: list[str], port: int, probe: str) -> Process:
        server = Process(self.folder / f"{name}.log", binary(name, self.release), *settings)
        self._stack.enter_context(server)
        server.wait_until(lambda: _answers(port, probe))
        return server


def _answers(port: int, path: str) -> bool:
    # The servers sign their own certificates as they start, and a probe carries no secret.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    try:
        with closing(HTTPSConnection(LOOPBACK, port, context=tls, timeout=10)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except CONNECTION_ERRORS:
        return False
