"""Child processes that never outlive the one that started them."""

import os
import random
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from tests.lab.waiting import eventually

LOOPBACK = "127.0.0.1"
# Below the range that the kernel gives to outgoing connections, one of which could otherwise
# take a server's port while it restarts.
PORTS = range(15_000, 32_000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """Its server may take seconds to bind it. So each is claimed against other labs, for as long as
    this process lives, by a name in Linux's abstract socket namespace."""
    for port in random.SystemRandom().sample(PORTS, 100):
        claim = socket.socket(socket.AF_UNIX)
        with socket.socket() as probe:
            try:
                claim.bind(f"\0reckon-lab-port-{port}")
                probe.bind((LOOPBACK, port))
            except OSError:
                claim.close()
                continue
        _claims.append(claim)
        return port
    raise RuntimeError("no free port on loopback")


class LastWill:
    """A command that runs if this process dies, even by SIGKILL, without revoking it.

    A shell waits on a pipe that only this process holds, and sees it close.
    """

    def __init__(self, *command: object) -> None:
        self._shell = subprocess.Popen(
            ["sh", "-c", 'read -r _ || "$@"', "sh", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revoke(self) -> None:
        if self._shell.returncode is None:
            self._shell.communicate(b"\n")


class Process:
    """A running program whose output is appended to `log`."""

    def __init__(self, log: Path, *command: object) -> None:
        self.log = log
        with log.open("ab") as output:
            # Its own session, so that Ctrl-C reaches only the parent, which stops things in order.
            self._child = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.pid = self._child.pid
        self._will = LastWill("kill", "-9", self.pid)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def check(self) -> None:
        """Fail, with its last words, if the program has ended."""
        if (code := self._child.poll()) is not None:
            self._will.revoke()
            raise RuntimeError(f"{self.log.stem} exited with {code}:\n{self.tail()}")

    def wait_until(self, ready: Callable[[], object], timeout_s: float = 120) -> None:
        """Like `eventually`, but fail at once if the program ends."""
        try:
            eventually(lambda: self.check() or ready(), timeout_s)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log.stem} said:\n{self.tail()}") from error

    def cpu_s(self) -> float:
        """All that it has used so far."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def tail(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])

    def terminate(self, timeout_s: float = 60) -> int:
        """Send SIGTERM and return the exit code."""
        self._child.terminate()
        return self.wait(timeout_s)

    def wait(self, timeout_s: float = 60) -> int:
        """The exit code, once the program has ended by itself."""
        try:
            return self._child.wait(timeout_s)
        finally:
            self.kill()

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
        self._will.revoke()
