"""More control planes, to be a hub's members, and a cable to one that can be pulled."""

import json
import socket
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.lab.control_plane import Lab
from tests.lab.process import LOOPBACK, free_port


@contextmanager
def started(*labs: Lab) -> Iterator[None]:
    """Side by side, since most of a start is waiting."""
    with ExitStack() as stack:
        with ThreadPoolExecutor(len(labs)) as pool:
            list(pool.map(stack.enter_context, labs))
        yield


def write_contexts(path: Path, kubeconfigs: Mapping[str, Path]) -> Path:
    """One kubeconfig, with a context of each name. The first is the current one."""
    merged = {"apiVersion": "v1", "kind": "Config", "current-context": next(iter(kubeconfigs))}
    read = {name: json.loads(each.read_text()) for name, each in kubeconfigs.items()}
    for part in ("clusters", "users"):
        merged[part] = [each[part][0] | {"name": name} for name, each in read.items()]
    merged["contexts"] = [{"name": n, "context": {"cluster": n, "user": n}} for n in read]
    path.touch(mode=0o600)
    path.write_text(json.dumps(merged, indent=2))
    return path


class Cable:
    """A relay to a lab's API server. While it is pulled, bytes wait and nobody is told."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._listener = socket.create_server((LOOPBACK, free_port()), backlog=256)
        self._sockets = [self._listener]
        self._plugged = threading.Event()
        self.pull, self.plug = self._plugged.clear, self._plugged.set

    def __enter__(self) -> "Cable":
        self.plug()
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.plug()
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def reroute(self, kubeconfig: Path) -> Path:
        """Have whoever uses this file come through the cable."""
        url = f"https://{LOOPBACK}:{self._listener.getsockname()[1]}"
        kubeconfig.write_text(kubeconfig.read_text().replace(self._lab.url, url))
        return kubeconfig

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection((LOOPBACK, self._lab.port))
                self._sockets += near, far
                for ends in (near, far), (far, near):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65_536):
                self._plugged.wait()
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)
