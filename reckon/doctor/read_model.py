"""Whether Redis can hold the read model."""

from collections.abc import Iterator
from urllib.parse import urlsplit

import redis

from reckon.connectors.input_error import InputError
from reckon.doctor.findings import Finding, Verdict

TIMEOUT_SECONDS = 5


def examine(url: str) -> Iterator[Finding]:
    try:
        parts = urlsplit(url)
        server = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
        )
    except ValueError:  # Its text may quote the password.
        raise InputError("--redis: expected a URL such as redis://HOST:PORT/0") from None
    where = parts.netloc.rpartition("@")[2] or parts.path
    try:
        with server:
            info = server.info()
    except TypeError:
        raise InputError("--redis: the URL has an option that is not known") from None
    except redis.exceptions.NoPermissionError:
        yield Finding(Verdict.UNKNOWN, f"Redis at {where} answers, but this user may not ask INFO")
        return
    except (redis.RedisError, OSError) as error:
        fix = "check the URL's address and password, and that Redis runs"
        yield Finding(Verdict.FAIL, f"cannot use Redis at {where}: {error}", fix)
        return
    name, policy = f"Redis {info.get('redis_version')} at {where}", info.get("maxmemory_policy", "")
    if info.get("role") == "slave":
        yield Finding(Verdict.FAIL, f"{name} is a replica", "give the address of its primary")
    elif info.get("maxmemory") and policy.startswith("allkeys"):
        text = f"{name} drops keys when it is full ({policy}), so answers may lack objects"
        yield Finding(Verdict.WARN, text, "set maxmemory-policy to noeviction")
    else:
        yield Finding(Verdict.OK, name)
