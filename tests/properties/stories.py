"""Random clusters and workloads, from a seed."""

from tests.lab import objects
from tests.scenario import group, node, pod, priority_class, sim, workload

TAINT = {"key": "spot", "effect": "NoSchedule"}
MINUTES = 20


def story(rng):
    bodies = [priority_class("low", -5), priority_class("high", 5)]
    bodies += objects.device_class(), objects.resource_claim_template("one-device")
    for index in range(rng.randint(2, 6)):
        bodies += _node(rng, f"node-{index}")
    for index in range(rng.randint(4, 12)):
        bodies += rng.choice([_gang, _gang, _job, _single])(rng, f"w{index}")
    return bodies


def _moment(rng, earliest=0):
    """Whole minutes, so that things often happen at once."""
    return rng.randint(earliest, max(earliest, MINUTES))


def _untimely(rng, minute):
    """Just after a whole minute, while that moment's decisions are being carried out."""
    return f"{minute}m{rng.randint(1, 500)}ms"


def _node(rng, name):
    shape = rng.choice([0, 4, 8]), rng.choice([8, 16]), {"zone": rng.choice("ab")}
    taints = [TAINT] if rng.random() < 0.2 else []
    born = rng.choice([0, 0, _moment(rng)])
    bodies = [sim(node(name, *shape, taints=taints), at=f"{born}m")]
    fate, then = rng.random(), _moment(rng, born + 1)
    if fate < 0.2:
        bodies[0] = sim(bodies[0], delete_at=_untimely(rng, then))
    elif fate < 0.4:
        for minute, cordoned in ((then, True), (then + 3, False)):
            bodies.append(
                sim(node(name, *shape, unschedulable=cordoned), at=_untimely(rng, minute))
            )
    if rng.random() < 0.7:
        bodies.append(
            sim(objects.resource_slice(name, rng.randint(1, 4)), at=f"{_moment(rng) // 4}m")
        )
    return bodies


def _shape(rng):
    shape = {"cpu": rng.choice([1, 2, 5]), "gpus": rng.choice([0, 0, 1, 2, 4])}
    if rng.random() < 0.2:
        shape["nodeSelector"] = {"zone": rng.choice("ab")}
    if rng.random() < 0.3:
        shape["tolerations"] = [{"key": "spot", "operator": "Exists"}]
    if rng.random() < 0.3:
        shape["resourceClaims"] = [{"name": "device", "resourceClaimTemplateName": "one-device"}]
    return shape


def _life(rng, body, born):
    script = {"at": f"{born}m"}
    if rng.random() < 0.7:
        script["run"] = f"{rng.randint(1, 8)}m"
    if rng.random() < 0.15:
        script["delete_at"] = _untimely(rng, rng.choice([born, _moment(rng, born)]))
    return sim(body, **script)


def _single(rng, name):
    names = {"schedulerName": rng.choice(["reckon", "volcano"])}
    names["priorityClassName"] = rng.choice(["low", "high", None])
    return [_life(rng, pod(name, **_shape(rng), **names), _moment(rng))]


def _gang(rng, name):
    born, size = _moment(rng), rng.randint(2, 6)
    shapes = {"master": _shape(rng), "worker": _shape(rng)}
    spec = {"priorityClassName": rng.choice(["low", "high", None])}
    if rng.random() < 0.4:
        spec["minTaskMember"] = {"master": 1}
    if rng.random() < 0.4:
        spec["minResources"] = {"cpu": size}
    bodies = [sim(group(name, rng.randint(2, size), **spec), at=f"{born + rng.randint(0, 1)}m")]
    if rng.random() < 0.2:
        shapes["worker"]["resourceClaims"] = [{"name": "device", "resourceClaimName": name}]
        bodies.append(objects.resource_claim(name))
    for index in range(size):
        role = "worker" if index else "master"
        member = pod(f"{name}-{index}", group=name, role=role, **shapes[role])
        bodies.append(_life(rng, member, born + (rng.random() < 0.2)))
    return bodies


def _job(rng, name):
    size = rng.randint(2, 4)
    template = sim(pod("-", group=name, **_shape(rng)), run=f"{rng.randint(5, 30)}m")
    job = workload("Job", template, name, parallelism=size, completions=size)
    born = f"{_moment(rng)}m"
    return [sim(body, at=born) for body in (group(name, size), job)]
