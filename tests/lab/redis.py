"""A Redis server that keeps nothing on disk, so that a restart also empties it."""

import socket
from pathlib import Path

from tests.lab.binaries import fetch_packages
from tests.lab.process import LOOPBACK, Process, free_port


class Redis:
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}"
        self._folder = folder

    def __enter__(self) -> "Redis":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self.process = Process(
            self._folder / "redis.log",
            fetch_packages("redis", ("redis-server >=7",)) / "redis-server",
            *("--bind", LOOPBACK, "--port", self.port, "--dir", self._folder, "--save", ""),
        )
        self.process.wait_until(lambda: self._say("PING") == b"+PONG")

    def kill(self) -> None:
        self.process.kill()

    def flush(self) -> None:
        assert self._say("FLUSHALL") == b"+OK"

    def _say(self, command: str) -> bytes:
        try:
            with socket.create_connection((LOOPBACK, self.port), timeout=60) as connection:
                connection.sendall(f"{command}\r\n".encode())
                return connection.recv(64).strip()
        except OSError:
            return b""
