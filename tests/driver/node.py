"""`reckon driver` as a process, with the kubelet's side of its sockets."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc

from reckon.connectors.driver import protocol
from tests.lab import Json
from tests.lab.objects import DRIVER
from tests.lab.process import Process

RECKON = (Path(sys.executable).with_name("reckon"),)
EXAMPLES = Path(__file__).parents[2] / "examples" / "driver"
NODE = "node-a"


class Node:
    def __init__(self, folder: Path, kubeconfig: Path) -> None:
        self.folder = folder
        self.inventory = folder / "inventory.yaml"
        self.cdi = folder / "cdi"
        self.log = folder / "driver.log"
        self.processes: list[Process] = []
        self._kubeconfig = kubeconfig

    def describe(self, text: str) -> None:
        draft = self.folder / "draft"
        draft.write_text(f"driver: {DRIVER}\n{text}")
        draft.replace(self.inventory)

    def command(self, node: str = NODE) -> list[object]:
        return [
            *RECKON,
            "driver",
            f"--inventory={self.inventory}",
            f"--node={node}",
            f"--kubeconfig={self._kubeconfig}",
            f"--kubelet-dir={self.folder}",
            f"--cdi-dir={self.cdi}",
        ]

    def start(self, text: str = "") -> Process:
        if text:
            self.describe(text)
        driver = Process(self.log, *self.command())
        self.processes.append(driver)
        driver.wait_until(self._registers)
        driver.wait_until(lambda: self.log.read_text().count("serving") == len(self.processes))
        return driver

    def register(self) -> Any:
        sockets = list(self.folder.glob("plugins_registry/*.sock"))
        assert len(sockets) == 1
        socket, service = sockets[0], protocol.REGISTRATION_SERVICE
        info = _call(socket, f"/{service}/GetInfo", protocol.Empty(), protocol.PluginInfo)
        status = protocol.RegistrationStatus(plugin_registered=True)
        _call(socket, f"/{service}/NotifyRegistrationStatus", status, protocol.Empty)
        return info

    def prepare(self, *claims: Json, version: str = "v1") -> list[Any]:
        return self._ask(version, "NodePrepare", claims, protocol.PrepareResponse)

    def unprepare(self, *claims: Json, version: str = "v1") -> list[Any]:
        return self._ask(version, "NodeUnprepare", claims, protocol.UnprepareResponse)

    def _registers(self) -> bool:
        with suppress(grpc.RpcError):
            return bool(self.register())
        return False

    def _ask(self, version: str, method: str, claims: tuple[Json, ...], response: Any) -> list[Any]:
        named = [{key: c["metadata"][key] for key in ("namespace", "uid", "name")} for c in claims]
        package = f"{protocol.DRA_PACKAGE}.{version}.DRAPlugin"
        path = f"/{'v1alpha3.Node' if version == 'v1alpha3' else package}/{method}Resources"
        reply = _call(
            self.register().endpoint, path, protocol.ClaimsRequest(claims=named), response
        )
        answers = {entry.key: entry.value for entry in reply.claims}
        return [answers[claim["uid"]] for claim in named]


def _call(socket: object, method: str, request: Any, response: Any) -> Any:
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"unix:{socket}", options) as channel:
        return response.FromString(channel.unary_unary(method)(request.SerializeToString(), 60))
