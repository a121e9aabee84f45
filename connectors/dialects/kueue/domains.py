"""A topology assignment's two encodings: v1beta1's list of domains, and v1beta2's slices."""

from collections.abc import Iterator, Sequence
from os.path import commonprefix

from reckon.connectors.client import Json

DOMAINS_PER_SLICE = 100_000


def to_slices(domains: Sequence[Json]) -> list[Json]:
    starts = range(0, len(domains), DOMAINS_PER_SLICE)
    return [_slice(domains[start : start + DOMAINS_PER_SLICE]) for start in starts]


def to_domains(slices: Sequence[Json]) -> Iterator[Json]:
    for each in slices:
        size, counts = each["domainCount"], each["podCounts"]
        if size > DOMAINS_PER_SLICE:
            raise ValueError(f"a slice has at most {DOMAINS_PER_SLICE} domains")
        levels = [_values(level, size) for level in each["valuesPerLevel"]]
        numbers = counts["individual"] if "individual" in counts else [counts["universal"]] * size
        for count, *values in zip(numbers, *levels, strict=True):
            yield {"values": values, "count": count}


def _slice(domains: Sequence[Json]) -> Json:
    counts = [each["count"] for each in domains]
    levels = zip(*(each["values"] for each in domains), strict=True)
    return {
        "domainCount": len(domains),
        "valuesPerLevel": [_level(values) for values in levels],
        "podCounts": {"universal": counts[0]} if len(set(counts)) == 1 else {"individual": counts},
    }


def _level(values: Sequence[str]) -> Json:
    if len(set(values)) == 1:
        return {"universal": values[0]}
    prefix = commonprefix(values)  # noqa: RUF071
    roots: Json = {"roots": [value.removeprefix(prefix) for value in values]}
    return {"individual": roots | ({"prefix": prefix} if prefix else {})}


def _values(level: Json, size: int) -> list[str]:
    if "universal" in level:
        return [level["universal"]] * size
    each = level["individual"]
    return [each.get("prefix", "") + root + each.get("suffix", "") for root in each["roots"]]
