"""Nodes with HAMi's cards, and pods that share them."""

from tests import scenario
from tests.topology.objects import annotate

ASSIGNED = "volcano.sh/vgpu-ids-new"
CONFIG = """\
actions: enqueue, allocate, backfill
tiers:
- plugins:
  - name: deviceshare
    arguments: {deviceshare.VGPUEnable: true, %s}
"""


def amounts(**each):
    return {f"volcano.sh/vgpu-{name.replace('_', '-')}": n for name, n in each.items()}


def card(uuid, memory=16_000, slots=10, model="NVIDIA-Tesla T4", healthy="true", mode="hami-core"):
    return uuid, slots, memory, model, healthy, mode


def node(name, *cards):
    slots, memory = (sum(each[field] for each in cards) for field in (1, 2))
    allocatable = amounts(number=slots, memory=memory, cores=100 * len(cards)) | {"pods": 110}
    register = "".join(",".join(map(str, each)) + ":" for each in cards)
    body = scenario.node(name, allocatable=allocatable)
    return annotate(body, {"volcano.sh/node-vgpu-register": register})


def container(name="main", **each):
    return {"name": name, "image": "busybox", "resources": {"limits": amounts(**each)}}


def pod(name, annotations=None, spec=None, **each):
    body = scenario.pod(name, **{"containers": [container(**each)]} | (spec or {}))
    return scenario.meta(body, annotations=annotations or {})


def assigned(run):
    pods = run.all("Pod")
    return {name: pods[name]["metadata"].get("annotations", {}).get(ASSIGNED) for name in run.nodes}
