"""A second opinion on grants, for `verify`.

It adds up the ledger's holdings afresh, and shares neither the search's reasoning nor the running
totals that the search relies on.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator

from reckon.events.devices import AllocatedDevice, ClaimGrant, to_decimal, to_nanos
from reckon.projections.devices import ClaimKey, Devices
from reckon.projections.devices.catalog import Gauge
from reckon.projections.devices.pools import Holding, Pool, PoolKey
from reckon.projections.seating import is_seat


def audit(
    devices: Devices, grants: Iterable[ClaimGrant], gone: Container[ClaimKey] = ()
) -> list[str]:
    """What holding these grants would break, once some claims are `gone`.

    Excess that they do not add to is not theirs.
    """
    problems = []
    added: dict[PoolKey, dict[str, list[Holding]]] = defaultdict(lambda: defaultdict(list))
    counted: dict[tuple[str, str], ClaimGrant] = {}
    for grant in grants:
        key = grant.namespace, grant.name
        claim = devices.claims.get(key)
        earlier = [counted[key]] if key in counted else devices.holders(grant.uid).values()
        known = [each.allocation for each in earlier]
        if claim and claim.uid == grant.uid and claim.allocation:
            known = [claim.allocation]
        elif grant.preallocated:
            problems.append(f"claim {'/'.join(key)} is taken for allocated, and is not")
        if known and known[0] != grant.allocation:
            problems.append(f"claim {'/'.join(key)} is given a second, different allocation")
        counted[key] = grant
        for given in () if known else grant.allocation.devices:
            if problem := _unavailable(devices, given):
                problems.append(f"device {given.driver}/{given.pool}/{given.device} {problem}")
            elif not given.admin_access:
                holding = Holding(key, given.share_id, given.consumed)
                added[given.driver, given.pool][given.device].append(holding)
    for pool_key, holdings in added.items():
        pool = devices.inventory.pools[pool_key]
        for name, new in holdings.items():
            problems += _overuse(pool, name, _real(pool, name, gone), new)
        opened = [name for name in holdings if not _real(pool, name, gone)]
        in_use = (name for name in pool.holdings if _real(pool, name, gone))
        problems += _overdrawn(pool, in_use, opened)
    return problems


def _real(pool: Pool, name: str, gone: Container[ClaimKey]) -> list[Holding]:
    """A seat keeps a device for later, so it may overlap with whoever has it now."""
    holdings = pool.holdings.get(name, ())
    return [each for each in holdings if not (is_seat(each.claim) or each.claim in gone)]


def _unavailable(devices: Devices, given: AllocatedDevice) -> str:
    pool = devices.inventory.pools.get((given.driver, given.pool))
    if pool is None or given.device not in pool.catalog.offers:
        return "is not published"
    return f"is in an unusable pool: {pool.catalog.problem}" if pool.catalog.problem else ""


def _overuse(pool: Pool, name: str, old: list[Holding], new: list[Holding]) -> Iterator[str]:
    device, where = pool.catalog.offers[name].device, "/".join((*pool.key, name))
    everyone = old + new
    shares = {holding.share_id for holding in everyone} - {""}
    if len(everyone) > 1 and (not device.shareable or len(shares) < len(everyone)):
        claims = ", ".join(sorted("/".join(holding.claim) for holding in everyone))
        yield f"device {where} is given out {len(everyone)} times, to {claims}"
    for capacity in device.capacities:
        total, own = _consumed(everyone, capacity.name), _consumed(new, capacity.name)
        if own and total > to_nanos(capacity.value):
            yield f"{capacity.name} of device {where} gives {to_decimal(total)} of {capacity.value}"


def _consumed(holdings: list[Holding], capacity: str) -> int:
    return sum(to_nanos(a.value) for each in holdings for a in each.consumed if a.name == capacity)


def _overdrawn(pool: Pool, in_use: Iterable[str], opened: list[str]) -> Iterator[str]:
    drawn = dict.fromkeys(gauge for name in opened for gauge, _ in pool.counters_of(name))
    totals: Counter[Gauge] = Counter()
    for name in (*in_use, *opened) if drawn else ():
        totals.update(dict(pool.counters_of(name)))
    for gauge in drawn:
        if totals[gauge] > gauge.limit:
            yield (
                f"counter {gauge.name} of pool {'/'.join(pool.key)} gives"
                f" {to_decimal(totals[gauge])} of {to_decimal(gauge.limit)}"
            )
