"""The outside corpus of allocations, judged by the checker that comes with it."""

import copy
import json
import runpy
from pathlib import Path

import pytest

from reckon.connectors.dialects import dra
from reckon.engine.devices import DeviceMemo, Granted, allocate, audit, explain
from reckon.events.values import Resources
from reckon.projections.devices import Devices, Need
from tests.devices.scene import NORMALIZERS


@pytest.fixture(scope="module")
def cases(shared: Path):
    return [
        json.loads(line) for line in (shared / "dra-cases/cases.jsonl").read_text().splitlines()
    ]


def named(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


def observe(devices, objects):
    for obj in objects:
        if obj["kind"] in NORMALIZERS:
            devices.observe(NORMALIZERS[obj["kind"]](obj))


def schedule(case, devices, memo):
    """The case's objects after its subject has been decided on and the decision applied."""
    objects = copy.deepcopy(case["objects"])
    pod, (node,) = named(objects, "Pod")["subject"], named(objects, "Node").values()
    uid, where = pod["metadata"]["uid"], (node["metadata"]["name"], node["metadata"]["labels"], {})
    need = devices.need(uid, case["name"], dra.pod_claims(pod), Resources())
    if not isinstance(need, Need):
        return objects
    for told in explain(devices, memo, need, [where]):
        assert told.available + sum(each.devices for each in told.ruled_out) == told.considered
    answer = allocate(devices, memo, need, uid, *where)
    if not isinstance(answer, Granted):
        assert not answer.gave_up
        return objects
    assert audit(devices, answer.claims) == []
    devices.hold(uid, answer.claims)
    for grant in answer.claims:
        claim = named(objects, "ResourceClaim")[grant.name]
        claim["metadata"]["finalizers"] = [dra.FINALIZER]
        status = claim.setdefault("status", {})
        if not grant.preallocated:
            status["allocation"] = dra.allocation_json(
                grant, claim, named(objects, "DeviceClass"), 0
            )
        status.setdefault("reservedFor", []).append(
            {"resource": "pods", "name": "subject", "uid": uid}
        )
        assert dra.normalize_claim(claim).allocation == grant.allocation
    pod["spec"]["nodeName"] = where[0]
    return objects


@pytest.mark.parametrize("together", [False, True], ids=["each alone", "in one cluster, reversed"])
def test_every_case_gets_the_right_answer(shared, cases, together):
    problems = runpy.run_path(str(shared / "dra-cases/check_allocation.py"))["problems"]
    devices, memo, wrong = Devices(), DeviceMemo(), {}
    if together:
        observe(devices, reversed([obj for case in cases for obj in case["objects"]]))
    for case in cases:
        if not together:
            devices = Devices()
            observe(devices, case["objects"])
        if found := problems(case, schedule(case, devices, memo)):
            wrong[case["name"]] = found
    assert len(cases) >= 400
    assert wrong == {}
