"""Racks, HyperNodes and gangs that ask for them, in a few words."""

from collections import Counter

from tests.scenario import gang, meta, node
from tests.simulated.scenes import manifest

HOST = "kubernetes.io/hostname"


def topology(*levels, name="default"):
    spec = {"levels": [{"nodeLabel": level} for level in levels or ("block", "rack", HOST)]}
    return manifest("kueue.x-k8s.io/v1beta2", "Topology", name, spec=spec)


def racks(**gpus):
    """`b1_r2=[8, 4]` is the nodes b1-r2-0 and b1-r2-1, with so many GPUs."""
    found = []
    for path, counts in gpus.items():
        block, rack = path.split("_")
        for index, count in enumerate(counts):
            name = f"{block}-{rack}-{index}"
            found.append(node(name, count, labels={"block": block, "rack": rack, HOST: name}))
    return found


def annotate(body, annotations):
    return meta(body, annotations=body["metadata"].get("annotations", {}) | annotations)


def asking(bodies, **asks):
    """The pods get Kueue's annotations: `required_topology="rack"`."""
    added = {f"kueue.x-k8s.io/podset-{k.replace('_', '-')}": str(v) for k, v in asks.items()}
    return [annotate(body, added) if body["kind"] == "Pod" else body for body in bodies]


def required(level, size, name="g", **more):
    return asking(gang(name, size, **{"gpus": 1} | more), required_topology=level)


def preferred(level, size, name="g", **more):
    return asking(gang(name, size, **{"gpus": 1} | more), preferred_topology=level)


def hyper_node(name, tier, *members, tier_name=None):
    """A member is a HyperNode's name, or a selector of nodes."""
    listed = [
        {"type": "HyperNode", "selector": {"exactMatch": {"name": each}}}
        if isinstance(each, str)
        else {"type": "Node", "selector": each}
        for each in members
    ]
    spec = {"tier": tier, "members": listed} | ({"tierName": tier_name} if tier_name else {})
    return manifest("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)


def pattern(text):
    return {"regexMatch": {"pattern": text}}


def network(**gpus):
    """The nodes of `racks`, with a HyperNode for each rack and each block."""
    leaves = [path.replace("_", "-") for path in gpus]
    blocks = {leaf.split("-")[0] for leaf in leaves}
    return [
        *racks(**gpus),
        *(hyper_node(leaf, 1, pattern(f"^{leaf}-"), tier_name="leaf") for leaf in leaves),
        *(
            hyper_node(b, 2, *(leaf for leaf in leaves if leaf.startswith(b)), tier_name="spine")
            for b in sorted(blocks)
        ),
    ]


def rack_of(node_name):
    return node_name.rpartition("-")[0]


def by_rack(run, prefix="g"):
    return Counter(rack_of(host) for name, host in run.nodes.items() if name.startswith(prefix))


def in_rank_order(run, count, name="g"):
    return [run.nodes[f"{name}-{index}"] for index in range(count)]
