"""Where a Kafka log is, from its URL, and how to be let in, from the environment."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from reckon.events.errors import NotALog

SCHEME = "kafka://"
VARIABLE = "RECKON_KAFKA_"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_BROKER = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_PREFIX = re.compile(r"[A-Za-z0-9_-]{1,128}")  # No dot, so that no log's topics are another's.


class Location(NamedTuple):
    brokers: tuple[str, ...]
    prefix: str

    def __str__(self) -> str:
        return f"{SCHEME}{','.join(self.brokers)}/{self.prefix}"

    def topic(self, stream: str) -> str:
        return f"{self.prefix}.{stream}"


def parse_location(url: str) -> Location:
    """No message repeats the URL, in case it holds a password."""
    if any(mark in url for mark in "@?#"):
        raise NotALog(
            f"a Kafka log's URL takes no credentials or options: set {VARIABLE}USERNAME and"
            f" {VARIABLE}PASSWORD_FILE"
        )
    brokers, _, prefix = url.removeprefix(SCHEME).partition("/")
    for broker in brokers.split(","):
        if not ((found := _BROKER.fullmatch(broker)) and 0 < int(found[2]) < 2**16):
            raise NotALog(f"a Kafka log is {SCHEME}HOST:PORT/PREFIX; this HOST:PORT is not valid")
    if not _PREFIX.fullmatch(prefix):
        raise NotALog(
            f"a Kafka log is {SCHEME}HOST:PORT/PREFIX, with a PREFIX of 1 to 128 letters, digits,"
            " hyphens and underscores"
        )
    return Location(tuple(brokers.split(",")), prefix)


def security(environment: Mapping[str, str]) -> dict[str, object]:
    """kafka-python's options. A password never travels without TLS unless that is asked for."""
    given = {
        name.removeprefix(VARIABLE): value
        for name, value in environment.items()
        if name.startswith(VARIABLE) and value
    }
    sasl = given.keys() & {"USERNAME", "PASSWORD", "PASSWORD_FILE", "SASL_MECHANISM"}
    tls = given.keys() & {"CA_FILE", "CERT_FILE", "KEY_FILE"}
    implied = "SASL_SSL" if sasl else "SSL" if tls else "PLAINTEXT"
    protocol = _choice(given, "SECURITY_PROTOCOL", PROTOCOLS, implied)
    options: dict[str, object] = {"security_protocol": protocol}
    if protocol.endswith("SSL"):
        options["ssl_context"] = _tls(given)
    if protocol.startswith("SASL"):
        options["sasl_mechanism"] = _choice(given, "SASL_MECHANISM", MECHANISMS, "SCRAM-SHA-512")
        options["sasl_plain_username"], options["sasl_plain_password"] = _account(given)
    return options


def _choice(given: Mapping[str, str], name: str, choices: tuple[str, ...], default: str) -> str:
    if (value := given.get(name, default).upper()) not in choices:
        raise NotALog(f"{VARIABLE}{name} must be one of {', '.join(choices)}")
    return value


def _tls(given: Mapping[str, str]) -> ssl.SSLContext:
    name = "CA_FILE"
    try:
        context = ssl.create_default_context(cafile=given.get(name))
        name = "CERT_FILE"
        if name in given:
            # The empty password keeps OpenSSL from asking the terminal for one.
            context.load_cert_chain(given[name], given.get("KEY_FILE"), password="")
        elif "KEY_FILE" in given:
            raise NotALog(f"{VARIABLE}KEY_FILE needs {VARIABLE}CERT_FILE")
    except OSError as error:
        cause = "expected PEM, unencrypted" if isinstance(error, ssl.SSLError) else error.strerror
        what = f"{given.get(name)}{' or its key' if name == 'CERT_FILE' else ''}"
        raise NotALog(f"{VARIABLE}{name}: cannot use {what}: {cause}") from error
    return context


def _account(given: Mapping[str, str]) -> tuple[str, str]:
    password = given.get("PASSWORD", "")
    if file := given.get("PASSWORD_FILE"):
        try:
            password = Path(file).read_text().rstrip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not text"
            # Without the path: a password may have been put there by mistake.
            raise NotALog(f"{VARIABLE}PASSWORD_FILE cannot be read: {cause}") from None
    if not (password and "USERNAME" in given):
        raise NotALog(f"SASL needs {VARIABLE}USERNAME, and {VARIABLE}PASSWORD or ..._PASSWORD_FILE")
    return given["USERNAME"], password
