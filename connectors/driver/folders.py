"""Where the driver keeps its files on the node, and how it writes them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from reckon.connectors.input_error import InputError

LONGEST_SOCKET_PATH_BYTES = 107


class Folders(NamedTuple):
    driver: str
    kubelet: Path
    cdi: Path

    @property
    def own(self) -> Path:
        return self.kubelet / "plugins" / self.driver

    @property
    def checkpoint(self) -> Path:
        return self.own / "checkpoint.json"

    @property
    def service_socket(self) -> Path:
        return self.own / "dra.sock"

    @property
    def registration_socket(self) -> Path:
        return self.kubelet / "plugins_registry" / f"{self.driver}-reg.sock"


@contextmanager
def occupy(folders: Folders) -> Iterator[None]:
    """Make the folders and keep a second driver out: two would each hand out every device."""
    for socket in (folders.service_socket, folders.registration_socket):
        if len(bytes(socket)) > LONGEST_SOCKET_PATH_BYTES:
            raise InputError(
                f"{socket}: a socket's path may have {LONGEST_SOCKET_PATH_BYTES} bytes at most; "
                "shorten the driver's name or the kubelet's folder"
            )
    if not folders.kubelet.is_dir():
        raise InputError(f"{folders.kubelet}: no such folder; pass the kubelet's as --kubelet-dir")
    with ExitStack() as held:
        try:
            folders.own.mkdir(mode=0o700, parents=True, exist_ok=True)
            folders.registration_socket.parent.mkdir(exist_ok=True)
            folders.cdi.mkdir(parents=True, exist_ok=True)
            lock = held.enter_context((folders.own / "lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folders.own}: {folders.driver} is already running here") from None
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        yield


def write_atomically(path: Path, content: bytes) -> None:
    """Readers, and a machine that lost power, find the old content or the new."""
    draft = path.with_name(f".{path.name}.tmp")  # Runtimes read every *.json in the CDI folder.
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
