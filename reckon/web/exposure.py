"""Where the listener listens, which names it answers to, and whether it demands a token."""

import re
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reckon.connectors.input_error import InputError
from reckon.connectors.webhooks.address import as_ip

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([-a-z0-9_.]{1,253}))(?::([0-9]{1,5}))?")


class Exposure(NamedTuple):
    host: str
    port: int  # 0 for any that is free.
    tokens: bool
    names: frozenset[str] = frozenset()
    tls: ssl.SSLContext | None = None

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{port}/"

    def answers_to(self, host_header: str) -> bool:
        """Another site can point a name of its own at this address, but not an address.

        The port is left open, because tunnels and proxies change it.
        """
        given = _AUTHORITY.fullmatch(host_header.lower())
        if given is None:
            return False
        host = given[1] or given[2]
        if host in self.names or host == self.host or is_loopback(host):
            return True
        return as_ip(host) is not None and not is_loopback(self.host)


def is_loopback(host: str) -> bool:
    """No name is looked up: one that leads to loopback today counts as off it."""
    ip = as_ip(host)
    return ip.is_loopback if ip else host == "localhost"


def parse_exposure(
    listen: str,
    *,
    require_token: bool = False,
    allowed_hosts: Sequence[str] = (),
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
) -> Exposure:
    given = _AUTHORITY.fullmatch(listen.lower())
    if not (given and given[3]) or int(given[3]) >= 2**16 or (given[1] and not as_ip(given[1])):
        raise InputError(f"--listen {listen!r}: expected HOST:PORT, such as 127.0.0.1:8080")
    host = given[1] or given[2]
    return Exposure(
        host,
        int(given[3]),
        tokens=require_token or not is_loopback(host),
        names=frozenset(map(_allowed, allowed_hosts)),
        tls=_tls(tls_cert, tls_key),
    )


def _allowed(name: str) -> str:
    given = _AUTHORITY.fullmatch(name.lower())
    if given is None:
        raise InputError(f"--allow-host {name!r}: expected a name, such as reckon.example.com")
    return given[1] or given[2]


def _tls(cert: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if cert is None and key is None:
        return None
    if cert is None or key is None:
        raise InputError("--tls-cert and --tls-key go together")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")  # Never prompt for one.
    except OSError as error:
        mismatched = isinstance(error, ssl.SSLError)
        cause = "expected a PEM certificate and its key" if mismatched else error.strerror
        raise InputError(f"cannot use --tls-cert {cert} with --tls-key {key}: {cause}") from error
    return context
