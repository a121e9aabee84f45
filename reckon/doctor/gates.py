"""Feature gates that are off, whose fields the API server drops without a word.

Its metrics say which are on, so nothing has to be written to find out.
"""

import re
from collections.abc import AsyncIterator

from reckon.doctor.findings import Finding, Verdict, Visit, some

# Reckon writes these fields.
NEEDED = {
    "PodSchedulingReadiness": "pods' schedulingGates, so pods do not wait for quota",
    "PodDisruptionConditions": "DisruptionTarget, so an eviction counts as a Job's failure",
    "AdmissionWebhookMatchConditions": "matchConditions, so webhooks are asked about every write",
}
# Users and drivers write these.
OF_DRA = {
    "DRAAdminAccess": "adminAccess",
    "DRAPrioritizedList": "firstAvailable",
    "DRAPartitionableDevices": "sharedCounters",
    "DRADeviceTaints": "taints",
    "DRAConsumableCapacity": "allowMultipleAllocations",
    "DRADeviceBindingConditions": "bindingConditions",
    "DRAExtendedResource": "extendedResourceName",
}
_GATE = re.compile(r'^kubernetes_feature_enabled\{name="(\w+)"[^}]*\} ([01])$', re.MULTILINE)


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    gates = {name: value == "1" for name, value in _GATE.findall(await visit.client.metrics())}
    if not gates:
        yield Finding(Verdict.UNKNOWN, "the API server's metrics do not list its feature gates")
        return
    # A gate that is not listed is either still to come, or on for good.
    missing = [name for name in NEEDED if gates.get(name) is False]
    for name in missing:
        yield Finding(Verdict.WARN, f"{name} is off, which drops {NEEDED[name]}", _turn_on([name]))
    with_dra = gates.get("DynamicResourceAllocation", True)
    if off := [name for name in OF_DRA if gates.get(name) is False and with_dra]:
        text = f"the API server drops {some(OF_DRA[name] for name in off)} from DRA objects"
        yield Finding(Verdict.WARN, text, f"if your drivers or claims use them, {_turn_on(off)}")
    elif not missing:
        yield Finding(Verdict.OK, "no gate that Reckon can use is off")


def _turn_on(names: list[str]) -> str:
    return "set --feature-gates=" + ",".join(f"{name}=true" for name in names)
