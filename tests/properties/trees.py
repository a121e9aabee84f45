"""Random trees of queues with workloads in them, from a seed: the manifests and the settings."""

from typing import NamedTuple

from reckon.connectors.kinds import KUEUE
from reckon.events.settings import Division, FairRule, Quotas, Settings, Shares
from tests.dra.objects import device_class, machine, template
from tests.scenario import group, meta, node, pod, priority_class, sim, workload
from tests.simulated.queues import queue
from tests.simulated.scenes import manifest, owned

MINUTES = 8
DEVICES = "deviceclass/gpu"
CLASSES = {"low": -5, "usual": 0, "high": 5}


class Arrival(NamedTuple):
    name: str
    minute: int
    queue: str
    level: int  # Of priority.
    finite: bool


def share_tree(rng, finite):
    """If it is `finite`, everything that runs also ends."""
    shares = Shares(
        division=rng.choice([*Division, Division.AS_STATED, Division.BY_WEIGHT]),
        preempt_by_priority=rng.random() < 0.8,
        preempt_by_share=rng.random() < 0.5,
        reclaim=rng.random() < 0.8,
        order_by_share=rng.random() < 0.7,
    )
    bodies, leaves = _cluster(rng), []
    for top in "abc"[: rng.randint(1, 3)]:
        children = [f"{top}{index}" for index in range(rng.choice([0, 0, 2]))]
        bodies.append(_queue(rng, top, 2 if children else 1))
        bodies += (_queue(rng, name, 0, parent=top) for name in children)
        leaves += children or [top]
    for arrival in _arrivals(rng, leaves, finite):
        kind = rng.choice([_gang, _job, *[_job if finite else _deployment] * 2])
        bodies += (sim(each, at=f"{arrival.minute}m") for each in kind(rng, arrival))
    return bodies, _settings(rng, shares=shares)


def quota_tree(rng, finite):
    rules = rng.choice([(), (), tuple(FairRule), (FairRule.BELOW_INITIAL,)])
    flavors = rng.choice(["a", "a", "ab"])
    bodies, names = _cluster(rng), [f"q{index}" for index in range(rng.randint(2, 4))]
    for name in flavors:
        labels = {"zone": name} if len(flavors) > 1 else {}
        bodies.append(manifest(KUEUE, "ResourceFlavor", name, spec={"nodeLabels": labels}))
    for name in ("left", "right"):
        spec = {"resourceGroups": _groups(rng, flavors, True)} if rng.random() < 0.3 else {}
        bodies.append(manifest(KUEUE, "Cohort", name, spec={"parentName": "top"} | spec))
    for name in names:
        bodies.append(_cluster_queue(rng, name, flavors))
        bodies.append(manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": name}))
    for arrival in _arrivals(rng, names, finite):
        bodies += (sim(each, at=f"{arrival.minute}m") for each in _ticket(rng, arrival))
    return bodies, _settings(rng, quotas=Quotas(fair_rules=rules))


def _arrivals(rng, queues, finite):
    """The early ones tend to be humble and to crowd one queue, so that the late ones evict."""
    for index in range(rng.randint(6, 10)):
        early = index < 4 and rng.random() < 0.8
        minute = rng.randint(0, 1) if early else rng.randint(1, MINUTES)
        queue_name = queues[0] if early else rng.choice(queues)
        level = rng.choice([0, 0, 1] if early else [0, 1, 2, 2])
        yield Arrival(f"w{index}", minute, queue_name, level, finite)


def _settings(rng, **policies):
    min_run_ms = rng.choice([0, 0, 0, 90_000])
    return Settings(round_size=rng.choice([1, 2, 500, 500]), min_run_ms=min_run_ms, **policies)


def _cluster(rng):
    bodies = [priority_class(name, value) for name, value in CLASSES.items()]
    bodies += device_class(), template("one")
    for index in range(rng.randint(2, 3)):
        name, zone = f"n{index}", {"zone": "ab"[index % 2]}
        bodies.append(node(name, 4 * (index < 2), rng.choice([4, 4, 6]), zone))
        bodies.append(machine(name, rng.randint(1, 3))[1])
    return bodies


def _maybe(rng, chance, body, **annotations):
    if rng.random() >= chance:
        return body
    return meta(body, annotations=body["metadata"].get("annotations", {}) | annotations)


def _queue(rng, name, level, **spec):
    """Figures grow with the `level`, so that children's never add up to more than a parent's."""
    least, most = [(1, 3), (2, 8), (6, 9)][level]
    spec |= {"weight": rng.randint(1, 3), "reclaimable": rng.random() < 0.9}
    spec["deserved"] = {"cpu": rng.randint(least, most)}
    if rng.random() < 0.4 and level:
        spec["deserved"] |= {DEVICES: rng.randint(1, 2)}
    if rng.random() < 0.4:
        spec["capability"] = {"cpu": most + rng.randint(0, 3), DEVICES: 2 + level // 2}
    if rng.random() < 0.15 and level:
        spec["guarantee"] = {"resource": {"cpu": 2}}
    if rng.random() < 0.15:
        spec["dequeueStrategy"] = "fifo"
    return _maybe(rng, 0.2, queue(name, **spec), **{"reckon.dev/reserve-after": "2m"})


def _pod(rng, name, finite, **spec):
    if rng.random() < 0.3:
        spec["resourceClaims"] = [{"name": "device", "resourceClaimTemplateName": "one"}]
    script = {"grace": rng.choice(["0s", "20s", "70s"])}
    if finite or rng.random() < 0.2:
        script["run"] = f"{rng.randint(4, 14)}m"
    body = sim(pod(name, cpu=rng.choice([1, 1, 2, 3]), **spec), **script)
    return _maybe(rng, 0.08, body, **{"volcano.sh/preemptable": "false"})


def _group(rng, arrival):
    """A PodGroup, its pods' template, and how many pods it has."""
    name, size = arrival.name, rng.randint(1, 4)
    member = _pod(rng, name, arrival.finite, group=name, gpus=rng.choice([0, 0, 0, 1, 2]))
    minimum = rng.choice([size, rng.randint(1, size)])
    spec = {"queue": arrival.queue, "priorityClassName": list(CLASSES)[arrival.level]}
    if rng.random() < 0.25:
        each = member["spec"]["containers"][0]["resources"]["limits"]
        spec["minResources"] = {resource: n * minimum for resource, n in each.items()}
    return group(name, minimum, **spec), member, size


def _gang(rng, arrival):
    found, member, size = _group(rng, arrival)
    return [found, *(meta(member, name=f"{arrival.name}-{index}") for index in range(size))]


def _job(rng, arrival):
    found, member, size = _group(rng, arrival)
    spec = {"parallelism": size, "completions": size, "backoffLimit": 10_000}
    return [found, workload("Job", member, arrival.name, **spec), *_budget(rng, arrival.name)]


def _deployment(rng, arrival):
    found, member, size = _group(rng, arrival)
    member["spec"]["restartPolicy"] = "Always"
    member["metadata"]["annotations"].pop("reckon.dev/sim-run", None)
    deployment = workload("Deployment", member, arrival.name, replicas=size)
    return [found, deployment, *_budget(rng, arrival.name)]


def _budget(rng, name):
    spec = {"selector": {"matchLabels": {"app": name}}}
    spec[rng.choice(["minAvailable", "maxUnavailable"])] = rng.choice([1, 2, "50%"])
    return [manifest("policy/v1", "PodDisruptionBudget", name, spec=spec)] * (rng.random() < 0.2)


def _groups(rng, flavors, in_cohort):
    def quota(resource, most):
        found = {"name": resource, "nominalQuota": rng.randint(most // 4, most)}
        if in_cohort and rng.random() < 0.2:
            found["borrowingLimit"] = rng.randint(0, most)
        if in_cohort and rng.random() < 0.3:
            found["lendingLimit"] = rng.randint(0, found["nominalQuota"])
        return found

    stated = [{"name": name, "resources": [quota("cpu", 6), quota(DEVICES, 3)]} for name in flavors]
    return [{"coveredResources": ["cpu", DEVICES], "flavors": stated}]


def _cluster_queue(rng, name, flavors):
    cohort = rng.choice([None, "top", "top", "left", "left", "left", "right"])
    policies = ["Never", *["LowerPriority"] * 3]
    preemption = {
        "withinClusterQueue": rng.choice([*policies, "LowerOrNewerEqualPriority"]),
        "reclaimWithinCohort": rng.choice([*policies, "Any", "Any"]),
    }
    if preemption["reclaimWithinCohort"] != "Never" and rng.random() < 0.3:
        preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
    spec = {
        "cohortName": cohort,
        "namespaceSelector": {},
        "resourceGroups": _groups(rng, flavors, cohort),
        "preemption": preemption,
        "queueingStrategy": "StrictFIFO" if rng.random() < 0.25 else "BestEffortFIFO",
        "flavorFungibility": {
            "whenCanBorrow": rng.choice(["MayStopSearch", "TryNextFlavor"]),
            "whenCanPreempt": rng.choice(["MayStopSearch", "TryNextFlavor"]),
        },
        "fairSharing": {"weight": rng.choice([1, 1, 2])},
    }
    body = manifest(KUEUE, "ClusterQueue", name, spec=spec)
    return _maybe(rng, 0.15, body, **{"reckon.dev/reserve-after": "2m"})


def _ticket(rng, arrival):
    """One that has an owner has pods too, which come back. Nothing finishes it but deletion."""
    name, finite = arrival.name, arrival.finite
    size, member = rng.randint(1, 4), _pod(rng, name, False)
    pod_set = {"name": "main", "count": size, "template": {"spec": member["spec"]}}
    if rng.random() < 0.3:
        pod_set["minCount"] = rng.randint(1, size)
    spec = {"queueName": arrival.queue, "podSets": [pod_set], "priority": arrival.level}
    body = manifest(KUEUE, "Workload", name, spec=spec)
    if rng.random() < 0.5:
        run = {"run": f"{rng.randint(4, 14)}m"} if finite or rng.random() < 0.2 else {}
        return [sim(body, grace=rng.choice(["0s", "20s"]), **run)]
    member["spec"] = member["spec"] | {"restartPolicy": "Always"}
    member["metadata"]["annotations"].pop("reckon.dev/sim-run", None)
    member["metadata"]["annotations"]["kueue.x-k8s.io/workload"] = name
    bodies = [workload("ReplicaSet", member, name, replicas=size), owned(body, "ReplicaSet", name)]
    end = {"delete_at": f"{MINUTES + rng.randint(1, 12)}m"} if finite else {}
    return [sim(each, **end) for each in bodies]
