"""Whether Redis can hold the read model."""

from collections.abc import Iterator

import redis

from reckon.doctor.findings import Finding, Verdict
from reckon.read_model.address import Address

TIMEOUT_SECONDS = 5


def examine(url: str) -> Iterator[Finding]:
    where = Address(url)
    try:
        with where.client(TIMEOUT_SECONDS) as server:
            info = server.info()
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
        text = f"{name} drops keys when it is full ({policy}), so readers may have to fold the log"
        yield Finding(Verdict.WARN, text, "set maxmemory-policy to noeviction")
    else:
        yield Finding(Verdict.OK, name)
