"""The CDI specification that tells a container runtime what a claim's devices bring."""

from collections.abc import Iterable, Mapping

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.driver.allocation import Result, parameters_of
from reckon.connectors.driver.device import Device

# The oldest that allows a device node's `hostPath` and a name that starts with a digit.
CDI_VERSION = "0.5.0"


def cdi_spec(claim: Json, results: list[Result], devices: Mapping[str, Device]) -> Json:
    """One CDI device for each result, in order. Two results may share a device, so they count."""
    described = []
    for position, result in enumerate(results):
        device = devices[result.device]
        siblings = [devices[other.device] for other in results if other.request == result.request]
        env = _joined_env(siblings) | _allocation_env(claim, result)
        edits = {
            "env": [f"{name}={value}" for name, value in env.items()],
            "deviceNodes": device.device_nodes,
            "mounts": device.mounts,
        }
        described.append(
            {
                "name": f"{claim['metadata']['uid']}-{position}-{result.device}",
                "containerEdits": {key: edit for key, edit in edits.items() if edit},
            }
        )
    kind = f"k8s.{results[0].driver}/claim"
    return {"cdiVersion": CDI_VERSION, "kind": kind, "devices": described}


def _joined_env(devices: Iterable[Device]) -> dict[str, str]:
    """A container gets all of a request's devices, and would keep only the last one's values."""
    values: dict[str, list[str]] = {}
    for device in devices:
        for name, value in device.env.items():
            values.setdefault(name, []).append(value)
    return {name: ",".join(dict.fromkeys(found)) for name, found in values.items()}


def _allocation_env(claim: Json, result: Result) -> dict[str, str]:
    """Parameters are a user's text: they become one value, never a name, a path or an edit."""
    prefix = "DRA_" + result.device.upper().replace("-", "_")
    env = {f"{prefix}_REQUEST": result.request}
    if result.consumed_capacity:
        env[f"{prefix}_CAPACITY"] = msgspec.json.encode(result.consumed_capacity).decode()
    if parameters := parameters_of(claim, result):
        env[f"{prefix}_PARAMETERS"] = msgspec.json.encode(parameters).decode()
    return env
