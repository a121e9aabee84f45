"""Where the webhooks listen, and how the API server reaches them there."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dns_names import DOTTED_LABELS, LABEL
from reckon.connectors.input_error import InputError

_LISTEN = re.compile(rf"(?:\[([0-9a-f:.]+)\]|({DOTTED_LABELS})):([0-9]{{1,5}})")
_SERVICE = re.compile(rf"({LABEL.pattern})/({LABEL.pattern})(?::([0-9]{{1,5}}))?")
_PORTS = range(1, 2**16)
_HOME = "kube-system"


class Service(NamedTuple):
    namespace: str
    name: str
    port: int

    @property
    def host(self) -> str:
        return f"{self.name}.{self.namespace}.svc"


class Address(NamedTuple):
    host: str
    port: int
    service: Service | None = None  # Without one, the API server calls `host` itself.
    certs: Path | None = None  # The folder with its certificate. Without one, Reckon makes its own.

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def home(self) -> str:
        """The namespace in which Reckon keeps what is its own."""
        return self.service.namespace if self.service else _HOME

    @property
    def public(self) -> str:
        return f"{self.service.host}:{self.service.port}" if self.service else str(self)

    @property
    def aggregated(self) -> Service:
        """An APIService takes no URL, so outside the cluster a Service stands for the host."""
        return self.service or Service(_HOME, "reckon-visibility", self.port)

    @property
    def names(self) -> set[str]:
        """What a certificate must be good for."""
        return {self.aggregated.host} | (set() if self.service else {self.host})

    def client_config(self, path: str, authorities: str) -> Json:
        if self.service:
            return {"service": self.service._asdict() | {"path": path}, "caBundle": authorities}
        return {"url": f"https://{self}{path}", "caBundle": authorities}


def parse_address(listen: str, service: str | None, certs: Path | None = None) -> Address:
    given = _LISTEN.fullmatch(listen.lower())
    if not given or int(given[3]) not in _PORTS or (given[1] and not as_ip(given[1])):
        raise InputError(f"--webhooks {listen!r}: expected HOST:PORT, such as 127.0.0.1:9443")
    ip = as_ip(given[1] or given[2])
    host, port = str(ip or given[2]), int(given[3])
    if service is None:
        if ip and ip.is_unspecified:
            cause = "the API server cannot call that; name a host, or add --webhook-service"
            raise InputError(f"--webhooks {listen}: {cause}")
        return Address(host, port, None, certs)
    named = _SERVICE.fullmatch(service)
    if not named or int(named[3] or 443) not in _PORTS:
        raise InputError(f"--webhook-service {service!r}: expected NAMESPACE/NAME[:PORT]")
    return Address(host, port, Service(named[1], named[2], int(named[3] or 443)), certs)


def as_ip(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None
