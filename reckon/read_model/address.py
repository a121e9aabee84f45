"""Reaching Redis. Its URL may hold a password, so only `str(address)` is ever shown."""

import os
import re
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from reckon.connectors.input_error import InputError

URL_VARIABLE = "RECKON_REDIS_URL"
PASSWORD_VARIABLE = "RECKON_REDIS_PASSWORD"
_EXPECTED = "--redis: expected a URL such as redis://HOST:PORT/0, with any password percent-encoded"


class Address:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            parts = urlsplit(url)
            # Before a bare /, ? or #, the start of a password would pass for the address.
            if "@" in parts.fragment + parts.query or not (
                parts.scheme == "unix" or (parts.hostname and re.fullmatch(r"/?\d*", parts.path))
            ):
                raise InputError(_EXPECTED)
            self.client(1).connection_pool.make_connection()  # It tries the options, not Redis.
        except ValueError:  # Its text may quote the password.
            raise InputError(_EXPECTED) from None
        except (TypeError, redis.RedisError):
            raise InputError("--redis: the URL has an option that is not known") from None
        self._where = parts.netloc.rpartition("@")[2] or parts.path

    def __str__(self) -> str:
        return self._where

    @property
    def environment(self) -> dict[str, str]:
        """For a child process, whose arguments anybody could read."""
        return {URL_VARIABLE: self._url}

    def client(self, timeout_s: float) -> redis.Redis:
        """It does not retry: a reader has the log, and the writer comes again."""
        return redis.Redis.from_url(
            self._url,
            password=os.environ.get(PASSWORD_VARIABLE) or None,
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
            retry=Retry(NoBackoff(), 0),
        )
