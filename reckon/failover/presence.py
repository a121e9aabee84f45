"""Telling that a Lease's holder has died on this machine, so that a restart need not wait.

Each process keeps a name among Linux's abstract sockets, on which nothing listens. The kernel frees
the name when the process ends. A pod's containers share these names, also across restarts.
"""

import hashlib
import secrets
import socket
from contextlib import suppress
from pathlib import Path


class Presence:
    def __init__(self) -> None:
        token, self._place = secrets.token_hex(6), ""
        self._kept = _take(token)
        if self._kept:
            with suppress(OSError):
                self._place = _place()
        self.identity = f"{socket.gethostname()}_{self._place}_{token}"

    def is_gone(self, holder: str) -> bool:
        """False wherever it cannot tell."""
        rest, _, token = holder.rpartition("_")
        if self._place and rest.endswith(f"_{self._place}") and (free := _take(token)):
            free.close()
            return True
        return False


def _place() -> str:
    """The same for two processes only if they see the same abstract sockets."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    network = Path("/proc/self/ns/net").readlink()
    return hashlib.sha256(f"{socket.gethostname()} {boot} {network}".encode()).hexdigest()[:12]


def _take(token: str) -> socket.socket | None:
    taken = socket.socket(socket.AF_UNIX)
    try:
        taken.bind(f"\0reckon-{token}")
    except OSError:
        taken.close()
        return None
    return taken
