"""The functions that Kubernetes adds to CEL: quantities, versions, addresses.

The runtime takes no foreign types, so each value is a letter for its type followed by its
canonical text, as bytes. No attribute is ever bytes, and `==` then means what it should.
"""

import ipaddress
import re
from collections.abc import Callable
from fractions import Fraction
from math import ceil
from typing import Any, NoReturn

_NANO = 10**9
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,2})|([a-zA-Z]{0,2}))", re.A)
_SCALES = {suffix: Fraction(1000) ** n for n, suffix in enumerate([*"num", "", *"kMGTPE"], -3)}
_SCALES |= {f"{prefix}i": Fraction(1024) ** n for n, prefix in enumerate("KMGTPE", 1)}
_NUMBER = r"(?:0|[1-9]\d*)"
_LABEL = rf"(?:{_NUMBER}|\d*[a-zA-Z-][a-zA-Z\d-]*)"
_BUILD = r"[a-zA-Z\d-]+"
_SEMVER = re.compile(
    rf"{_NUMBER}(?:\.{_NUMBER}){{2}}(?:-{_LABEL}(?:\.{_LABEL})*)?(?:\+{_BUILD}(?:\.{_BUILD})*)?",
    re.A,
)
_GROUP = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]|(\((?:\?P?<\w+>|(?!\?)))")
_TYPES = {"q": "quantity", "v": "version", "i": "IP address", "c": "CIDR"}
_LONGEST = 256


def quantity_value(nanos: int) -> bytes:
    return b"q%d" % nanos


def version_value(text: str) -> bytes:
    """Build metadata plays no part in comparing versions."""
    return b"v" + text.partition("+")[0].encode()


def _text(value: bytes, tag: str) -> str:
    if value[:1] != tag.encode():
        raise ValueError(f"expected a {_TYPES[tag]}")
    return value[1:].decode()


def _quantity(text: str) -> bytes:
    form = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST else None
    if form is None or (form[2] is None and form[3] not in _SCALES):
        raise ValueError(f"{text[:64]!r} is not a quantity")
    amount = Fraction(form[1]) * (Fraction(10) ** int(form[2]) if form[2] else _SCALES[form[3]])
    return quantity_value(ceil(abs(amount) * _NANO) * (-1 if amount < 0 else 1))


def _nanos(value: bytes | int) -> int:
    return value * _NANO if isinstance(value, int) else int(_text(value, "q"))


def _integer(value: bytes) -> int:
    whole, part = divmod(_nanos(value), _NANO)
    if part or not -(2**63) <= whole < 2**63:
        raise ValueError("the quantity is not a 64-bit integer")
    return whole


def _semver(text: str, normalize: bool = False) -> bytes:
    if normalize:
        parts = text.removeprefix("v").split(".", 2)
        text = ".".join(
            [re.sub(r"^0+(?=\d)", "", part) for part in parts] + ["0"] * (3 - len(parts))
        )
    if len(text) > _LONGEST or not _SEMVER.fullmatch(text) or _overflows(text):
        raise ValueError(f"{text[:64]!r} is not a semantic version")
    return version_value(text)


def _overflows(version: str) -> bool:
    core, _, early = version.partition("+")[0].partition("-")
    return any(part.isdigit() and int(part) >= 2**64 for part in f"{core}.{early}".split("."))


def _precedence(value: bytes) -> tuple[Any, ...]:
    """Major, minor, patch; then a release follows its pre-releases, where numbers precede words."""
    core, _, early = _text(value, "v").partition("-")
    labels = [(0, int(label)) if label.isdigit() else (1, label) for label in early.split(".")]
    return (*map(int, core.split(".")), not early, labels)


def _compare(left: bytes, right: bytes) -> int:
    key: Callable[[bytes], Any] = _precedence if left[:1] == b"v" else _nanos
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _ip(text: str) -> bytes:
    address = ipaddress.ip_address(text)
    if "%" in text or getattr(address, "ipv4_mapped", None):
        raise ValueError(f"{text[:64]!r} has a zone, or is an IPv4-mapped address")
    return b"i" + str(address).encode()


def _cidr(text: str) -> bytes:
    address, _, length = text.partition("/")
    if not re.fullmatch(_NUMBER, length, re.A):
        raise ValueError(f"{text[:64]!r} is not a CIDR")
    prefix = ipaddress.ip_network(f"{address}/{length}", strict=False).prefixlen
    return b"c" + _ip(address)[1:] + b"/%d" % prefix


def _address(value: bytes | str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    return ipaddress.ip_address(_text(_ip(value) if isinstance(value, str) else value, "i"))


def _network(value: bytes | str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    text = _text(_cidr(value) if isinstance(value, str) else value, "c")
    return ipaddress.ip_network(text, strict=False)


def _contains_network(outer: bytes, inner: bytes | str) -> bool:
    wide, narrow = _network(outer), _network(inner)
    return wide.prefixlen <= narrow.prefixlen and narrow.network_address in wide


def _is_global_unicast(value: bytes) -> bool:
    """As Go has it: private addresses count."""
    ip = _address(value)
    special = ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local
    return not special and str(ip) != "255.255.255.255"


def _is_link_local_multicast(value: bytes) -> bool:
    packed = _address(value).packed
    if len(packed) == 4:
        return packed[:3] == bytes([224, 0, 0])
    return packed[0] == 0xFF and packed[1] & 0x0F == 2


def _string(value: bytes) -> str:
    """An address or a CIDR without its letter; any other bytes as they are."""
    text = value.decode()
    parse = {"i": _ip, "c": _cidr}.get(text[:1])
    return text[1:] if parse and _succeeds(parse)(text[1:]) else text


def _succeeds(function: Callable[..., object]) -> Callable[..., bool]:
    def attempt(*arguments: object) -> bool:
        try:
            function(*arguments)
        except ValueError:
            return False
        return True

    return attempt


def _ungrouped(pattern: str) -> str:
    """`find` returns the whole match, where the runtime's `extract` would return a group."""
    return _GROUP.sub(lambda found: "(?:" if found[1] else found[0], pattern)


def _sum(numbers: str) -> float:
    return sum(int(n) if n.lstrip("-").isdigit() else float(n) for n in numbers.split())


def _incomparable() -> NoReturn:
    raise ValueError("a version or quantity can equal only another; use semver() or quantity()")


FUNCTIONS: dict[str, Callable[..., object]] = {
    "quantity(string) bytes": _quantity,
    "isQuantity(string) bool": _succeeds(_quantity),
    "sign(bytes) int": lambda q: _compare(q, quantity_value(0)),
    ".sign(bytes) int": lambda q: _compare(q, quantity_value(0)),
    ".add(bytes,bytes) bytes": lambda a, b: quantity_value(_nanos(a) + _nanos(b)),
    ".add(bytes,int) bytes": lambda a, b: quantity_value(_nanos(a) + _nanos(b)),
    ".sub(bytes,bytes) bytes": lambda a, b: quantity_value(_nanos(a) - _nanos(b)),
    ".sub(bytes,int) bytes": lambda a, b: quantity_value(_nanos(a) - _nanos(b)),
    ".asInteger(bytes) int": _integer,
    ".isInteger(bytes) bool": _succeeds(_integer),
    ".asApproximateFloat(bytes) double": lambda q: _nanos(q) / _NANO,
    ".compareTo(bytes,bytes) int": _compare,
    ".isGreaterThan(bytes,bytes) bool": lambda a, b: _compare(a, b) > 0,
    ".isLessThan(bytes,bytes) bool": lambda a, b: _compare(a, b) < 0,
    "semver(string) bytes": _semver,
    "semver(string,bool) bytes": _semver,
    "isSemver(string) bool": _succeeds(_semver),
    "isSemver(string,bool) bool": _succeeds(_semver),
    ".major(bytes) int": lambda v: _precedence(v)[0],
    ".minor(bytes) int": lambda v: _precedence(v)[1],
    ".patch(bytes) int": lambda v: _precedence(v)[2],
    "ip(string) bytes": _ip,
    "isIP(string) bool": _succeeds(_ip),
    ".family(bytes) int": lambda ip: _address(ip).version,
    ".isLoopback(bytes) bool": lambda ip: _address(ip).is_loopback,
    ".isUnspecified(bytes) bool": lambda ip: _address(ip).is_unspecified,
    ".isLinkLocalUnicast(bytes) bool": lambda ip: _address(ip).is_link_local,
    ".isLinkLocalMulticast(bytes) bool": _is_link_local_multicast,
    ".isGlobalUnicast(bytes) bool": _is_global_unicast,
    "reckon_is_canonical(string) bool": lambda text: _text(_ip(text), "i") == text,
    "cidr(string) bytes": _cidr,
    "isCIDR(string) bool": _succeeds(_cidr),
    ".containsIP(bytes,bytes) bool": lambda cidr, ip: _address(ip) in _network(cidr),
    ".containsIP(bytes,string) bool": lambda cidr, ip: _address(ip) in _network(cidr),
    ".containsCIDR(bytes,bytes) bool": _contains_network,
    ".containsCIDR(bytes,string) bool": _contains_network,
    ".ip(bytes) bytes": lambda cidr: _ip(_text(cidr, "c").partition("/")[0]),
    ".masked(bytes) bytes": lambda cidr: _cidr(str(_network(cidr))),
    ".prefixLength(bytes) int": lambda cidr: _network(cidr).prefixlen,
    "reckon_string(bytes) string": _string,
    "reckon_sum(string) dyn": _sum,
    "reckon_ungrouped(string) string": _ungrouped,
    "reckon_incomparable() dyn": _incomparable,
}
"""By signature: a leading dot makes the first parameter the receiver, and the result is last."""
