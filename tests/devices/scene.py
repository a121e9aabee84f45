"""Short ways to write DRA objects, and a cluster to try them on."""

from reckon.connectors.dialects import dra
from reckon.engine.devices import DeviceMemo, Granted, allocate, audit
from reckon.events.devices import ClaimSource, PodClaim
from reckon.events.values import Resources
from reckon.projections.devices import Devices, Need

DRIVER = "gpu.example.com"
MIG = {1: (1, range(7)), 2: (2, (0, 2, 4)), 3: (4, (0, 4)), 4: (4, (0,)), 7: (8, (0,))}
"""For each size of partition, its memory slices and where they can start."""
NORMALIZERS = {
    "DeviceClass": dra.normalize_class,
    "DeviceTaintRule": dra.normalize_taint_rule,
    "ResourceClaim": dra.normalize_claim,
    "ResourceSlice": dra.normalize_slice,
}


def manifest(kind, name, spec, **metadata):
    return {
        "kind": kind,
        "metadata": {"name": name, "uid": f"uid-{name}", **metadata},
        "spec": spec,
    }


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name="gpu", *expressions, **spec):
    return manifest("DeviceClass", name, {"selectors": selectors(*expressions), **spec})


def device(name, uses=None, shares=None, fields=None, **attributes):
    """`uses` is counters by counter set; `shares` makes it shareable, with these capacities."""
    types = {bool: "bool", int: "int", str: "string", list: "ints"}
    typed = {k: v if isinstance(v, dict) else {types[type(v)]: v} for k, v in attributes.items()}
    found = {"name": name, "attributes": typed, **(fields or {})}
    if uses:
        found["consumesCounters"] = [
            {"counterSet": group, "counters": values(counters)} for group, counters in uses.items()
        ]
    if shares is not None:
        found |= {"allowMultipleAllocations": True, "capacity": values(shares)}
    return found


def values(amounts):
    return {k: v if isinstance(v, dict) else {"value": str(v)} for k, v in amounts.items()}


def gpus(count, **more):
    return [device(f"gpu-{i}", index=i, **more) for i in range(count)]


def pool(devices=(), counters=None, *, node="n1", name=None, generation=1, slices=1, **spec):
    """One slice of a pool that is named after its node."""
    spec = {"driver": DRIVER, **({"nodeName": node} if node else {}), **spec}
    spec["pool"] = {
        "name": node or "fabric",
        "generation": generation,
        "resourceSliceCount": slices,
    }
    spec["devices"] = list(devices)
    spec["sharedCounters"] = [
        {"name": k, "counters": values(v)} for k, v in (counters or {}).items()
    ]
    return manifest("ResourceSlice", name or f"{node}-{spec['driver']}", spec)


def way(count=1, where=None, takes=None, of="gpu", **more):
    """`where` is CEL in which `a` stands for the driver's attributes."""
    found = {"deviceClassName": of, **more}
    found |= {"allocationMode": "All"} if count == "all" else {"count": count}
    if where:
        found["selectors"] = selectors(f"cel.bind(a, device.attributes['{DRIVER}'], {where})")
    if takes:
        found["capacity"] = {"requests": {name: str(amount) for name, amount in takes.items()}}
    return found


def claim(name, *requests, holding=(), **devices):
    """Requests are r0, r1...; a list is `firstAvailable`, with subrequests s0, s1..."""
    devices["requests"] = [
        {"name": f"r{i}", "firstAvailable": [{"name": f"s{j}", **w} for j, w in enumerate(each)]}
        if isinstance(each, list)
        else {"name": f"r{i}", "exactly": each}
        for i, each in enumerate(requests or [way()])
    ]
    found = manifest("ResourceClaim", name, {"devices": devices}, namespace="team")
    if holding:
        results = [
            {"request": "r0", "driver": DRIVER, "pool": "n1"}
            | (held if isinstance(held, dict) else {"device": held})
            for held in holding
        ]
        found["status"] = {"allocation": {"devices": {"results": results}}}
    return found


def mig_node(cards):
    """Cards like an A100: seven compute slices, and eight memory slices at fixed places."""
    devices = [
        device(
            f"gpu-{card}-{size}g-{start}",
            {f"gpu-{card}": {"sm": size} | {f"m{i}": 1 for i in range(start, start + width)}},
            size=size,
            card=card,
        )
        for card in range(cards)
        for size, (width, starts) in reversed(MIG.items())
        for start in starts
    ]
    counters = {f"gpu-{card}": {"sm": 7} | {f"m{i}": 1 for i in range(8)} for card in range(cards)}
    return pool(devices, counters)


def mig(count, size):
    return way(count, f"a.size == {size}")


def same(attribute, *requests):
    return {"matchAttribute": f"{DRIVER}/{attribute}", "requests": list(requests)}


def distinct(attribute, *requests):
    return {"distinctAttribute": f"{DRIVER}/{attribute}", "requests": list(requests)}


def names(answer):
    assert isinstance(answer, Granted), answer
    return [given.device for grant in answer.claims for given in grant.allocation.devices]


class Scene:
    """A cluster with a class `gpu` that every device is in."""

    def __init__(self, *objects):
        self.devices, self.memo, self.objects = Devices(), DeviceMemo(), {}
        self.see(device_class(), *objects)

    def see(self, *objects):
        for obj in objects:
            self.objects.setdefault(obj["kind"], {})[obj["metadata"]["name"]] = obj
            stir = self.devices.observe(NORMALIZERS[obj["kind"]](obj))
        return stir

    def delete(self, obj):
        return self.devices.forget(NORMALIZERS[obj["kind"]](obj))

    def need(self, *claims, pod="pod", requests=None, shared=None):
        self.see(*claims) if claims else None
        found = [each["metadata"]["name"] for each in claims]
        references = tuple(PodClaim(name, ClaimSource.NAMED, name) for name in found)
        return self.devices.need(pod, "team", references, Resources(requests or {}), shared)

    def ask(self, *claims, pod="pod", node="n1", labels=None, allocatable=None, requests=None):
        """What a pod with these claims would get. Every answer is checked twice over."""
        need = self.need(*claims, pod=pod, requests=requests)
        if not isinstance(need, Need):
            return need
        arguments = need, pod, node, labels or {}, allocatable or {}
        answer = allocate(self.devices, self.memo, *arguments)
        assert answer == allocate(self.devices, DeviceMemo(), *arguments)
        if isinstance(answer, Granted):
            assert audit(self.devices, answer.claims) == []
        return answer

    def place(self, *claims, pod="pod", **where):
        answer = self.ask(*claims, pod=pod, **where)
        assert isinstance(answer, Granted), answer
        self.devices.hold(pod, answer.claims)
        return answer

    def written(self, grant):
        """The claim as the API server holds it once the grant is applied."""
        obj = self.objects["ResourceClaim"][grant.name]
        allocation = dra.allocation_json(grant, obj, self.objects["DeviceClass"], 86_400_000)
        return {**obj, "status": {"allocation": allocation}}
