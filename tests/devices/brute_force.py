"""Seeded random inventories, and every way to allocate them, judged on the JSON itself."""

import itertools
import random
from collections import Counter

from tests.devices.scene import claim, device, distinct, pool, same, way

FILTERS = {
    None: lambda a: True,
    "a.kind == 0": lambda a: a["kind"]["int"] == 0,
    "a.kind >= 1": lambda a: a["kind"]["int"] >= 1,
    "has(a.numa)": lambda a: "numa" in a,
}


def generate(seed):
    """Slices, a claim that already holds some devices, and the claims of one pod."""
    rng = random.Random(seed)
    partitioned, shareable = rng.choice([0, 0, 0.8]), rng.choice([0, 0.3, 1])
    devices = [_device(rng, f"d{i}", partitioned, shareable) for i in range(rng.randint(3, 6))]
    counters = {name: {"x": rng.randint(3, 6), "y": rng.randint(2, 4)} for name in ("a", "b")}
    slices = [
        pool(devices[:2], name="first", slices=3),
        pool(devices[2:], name="second", slices=3),
        pool([], counters, name="counters", slices=3),
    ]
    held = [
        {"device": d["name"], "shareID": "old", "consumedCapacity": {"bw": "2"}}
        if "capacity" in d
        else {"device": d["name"]}
        for d in devices
        if rng.random() < 0.12
    ]
    sizes = rng.choice([[1], [2], [2], [3], [4], [1, 1], [2, 1], [2, 2]])
    return slices, held, [_claim(rng, f"c{i}", size) for i, size in enumerate(sizes)]


def _device(rng, name, partitioned, shareable):
    attributes = {"kind": rng.randrange(3)}
    if rng.random() < 0.9:
        attributes["numa"] = rng.sample(range(3), 2) if rng.random() < 0.15 else rng.randrange(3)
    uses = {
        bank: {counter: rng.randint(0, 3) for counter in rng.choice(["x", "y", "xy"])}
        for bank in (rng.choice(["a", "b", "a", "b", "ab"]) if rng.random() < partitioned else "")
    }
    shares = {"bw": rng.choice([4, 6])} if rng.random() < shareable else None
    return device(name, uses, shares, **attributes)


def _claim(rng, name, size):
    def one(**more):
        takes = {"bw": rng.randint(1, 4)} if rng.random() < 0.3 else None
        count = rng.choice([1, 1, 1, 1, 1, 2, 2, "all"])
        return way(count, rng.choice([None, None, *FILTERS]), takes, **more)

    requests = []
    for _ in range(size):
        if requests and rng.random() < 0.25:
            requests.append(requests[-1])
        else:
            plain = rng.random() < 0.7
            requests.append(one(adminAccess=rng.random() < 0.1) if plain else [one(), one()])
    scopes = [f"r{i}" for i in range(size)]
    scopes += [f"r{i}/s0" for i, request in enumerate(requests) if isinstance(request, list)]
    constraints = [
        rng.choice([same, same, distinct])(
            rng.choice(["numa", "numa", "kind"]), *rng.sample(scopes, rng.randint(0, min(2, size)))
        )
        for _ in range(rng.choice([0, 0, 1, 1, 2]))
    ]
    return claim(name, *requests, constraints=constraints)


class Oracle:
    def __init__(self, slices, held, claims):
        self.devices = {d["name"]: d for part in slices for d in part["spec"]["devices"]}
        self.limits = {
            (group["name"], name): int(counter["value"])
            for part in slices
            for group in part["spec"]["sharedCounters"]
            for name, counter in group["counters"].items()
        }
        self.held = [each["device"] for each in held]
        self.specs = {c["metadata"]["name"]: c["spec"]["devices"] for c in claims}
        self.requests = [
            {(name, f"{r['name']}/{sub['name']}"): sub for sub in r.get("firstAvailable", ())}
            or {(name, r["name"]): r["exactly"]}
            for name, spec in self.specs.items()
            for r in spec["requests"]
        ]
        self.ways = {key: found for request in self.requests for key, found in request.items()}

    def best_alternatives(self):
        """The earliest choice of alternatives that has a solution, or None."""
        for keys in itertools.product(*self.requests):
            for sets in itertools.product(*map(self.device_sets, keys)):
                if self.compatible(dict(zip(keys, sets, strict=True))):
                    return list(keys)
        return None

    def device_sets(self, key):
        asked = self.ways[key]
        text = "".join(each["cel"]["expression"] for each in asked.get("selectors", ()))
        wanted = FILTERS[text.split(", ")[-1][:-1] or None]
        eligible = [
            name
            for name, found in self.devices.items()
            if wanted(found["attributes"]) and ("capacity" in found or "capacity" not in asked)
        ]
        return list(itertools.combinations(eligible, asked.get("count", len(eligible) or 1)))

    def compatible(self, chosen):
        given = [(key, name) for key, names in chosen.items() for name in names]
        listed = Counter((key[0], name) for key, name in given if not self._bandwidth(name))
        taking = [(key, name) for key, name in given if not self.ways[key].get("adminAccess")]
        return (
            max(listed.values(), default=1) == 1
            and all(self._has_room(name, taking) for _, name in taking)
            and self._counters_hold({name for _, name in taking} - set(self.held))
            and all(
                self._constraint_holds(rule, [(k[1], name) for k, name in given if k[0] == owner])
                for owner, spec in self.specs.items()
                for rule in spec["constraints"]
            )
        )

    def _bandwidth(self, name):
        return int(self.devices[name].get("capacity", {"bw": {"value": 0}})["bw"]["value"])

    def _has_room(self, name, taking):
        users, limit = (
            [self.ways[key] for key, taken in taking if taken == name],
            self._bandwidth(name),
        )
        if not limit:
            return len(users) + self.held.count(name) == 1
        asked = (int(w["capacity"]["requests"]["bw"]) if "capacity" in w else limit for w in users)
        return sum(asked) + 2 * self.held.count(name) <= limit

    def _counters_hold(self, opened):
        before, added = Counter(), Counter()
        for name in (*self.held, *opened):
            for use in self.devices[name].get("consumesCounters", ()):
                for counter, amount in use["counters"].items():
                    total = added if name in opened else before
                    total[use["counterSet"], counter] += int(amount["value"])
        return all(before[key] + n <= self.limits[key] for key, n in added.items() if n)

    def _constraint_holds(self, rule, given):
        attribute = (rule.get("matchAttribute") or rule["distinctAttribute"]).split("/")[1]
        scope, sets = set(rule["requests"]), []
        for request, name in given:
            if not scope or scope & {request, request.split("/")[0]}:
                value = self.devices[name]["attributes"].get(attribute)
                if value is None:
                    return False
                sets.append(set(value.get("ints") or [value["int"]]))
        if "matchAttribute" in rule:
            return not sets or bool(set.intersection(*sets))
        return sum(map(len, sets)) == len(set().union(*sets))
