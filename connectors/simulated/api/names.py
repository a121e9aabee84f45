"""Generated names and UIDs, which depend on nothing but the order of requests for the same name."""

from collections import Counter
from hashlib import blake2b
from uuid import UUID

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_LONGEST_PREFIX = 58


def derived_uid(*parts: object) -> str:
    return str(UUID(bytes=_digest(parts, 16), version=4))


def derived_suffix(*parts: object, length: int = 5) -> str:
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in _digest(parts, length))


def _digest(parts: tuple[object, ...], size_bytes: int) -> bytes:
    return blake2b("/".join(map(str, parts)).encode(), digest_size=size_bytes).digest()


class Names:
    def __init__(self, member: str = "") -> None:
        """As in real life, namesakes in two clusters have different UIDs."""
        self._member = (member,) if member else ()
        self._uids: Counter[tuple[str, ...]] = Counter()
        self._names: Counter[tuple[str, ...]] = Counter()

    def uid(self, kind: str, namespace: str, name: str) -> str:
        self._uids[kind, namespace, name] += 1
        return derived_uid(*self._member, kind, namespace, name, self._uids[kind, namespace, name])

    def generate(self, kind: str, namespace: str, prefix: str) -> str:
        key = kind, namespace, prefix[:_LONGEST_PREFIX]
        self._names[key] += 1
        return key[2] + derived_suffix(*key, self._names[key])
