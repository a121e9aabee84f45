"""A request for 32 of a node's 31 devices, beside requests that can be met."""

import time

from benchmarks.trial import Result, Trial
from reckon.connectors.dialects import dra
from reckon.engine.devices import DeviceMemo, Granted, allocate
from reckon.events.devices import ClaimSource, PodClaim
from reckon.events.values import Resources
from reckon.projections.devices import Devices
from tests.lab import objects

METHOD = "Device figures are the mean CPU time of one allocation on one node, selectors cached."


def measure(trial: Trial) -> Result:
    rows = {f"{count} of 31": {"µs": _cost(count, trial.scaled(2_000))} for count in (1, 8, 31, 32)}
    return Result("allocating devices", rows, METHOD)


def _cost(count: int, repeats: int) -> float:
    devices, memo = Devices(), DeviceMemo()
    devices.observe(dra.normalize_class(objects.device_class()))
    devices.observe(dra.normalize_slice(objects.resource_slice("node", 31)))
    devices.observe(dra.normalize_claim(objects.resource_claim("claim", count)))
    need = devices.need("pod", "", (PodClaim("gpu", ClaimSource.NAMED, "claim"),), Resources())
    answer = allocate(devices, memo, need, "pod", "node", {}, {})
    if isinstance(answer, Granted) != (count <= 31):
        raise RuntimeError(f"{count} of 31 devices gave {answer}")
    began = time.process_time()
    for _ in range(repeats):
        allocate(devices, memo, need, "pod", "node", {}, {})
    return 1e6 * (time.process_time() - began) / repeats
