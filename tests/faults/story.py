"""A small, crowded cluster and work for it, from a seed.

Each workload fits beside the one service that never ends, and all the others do end. So progress
needs no second scheduler to judge it: in the end everything must have run.
"""

from reckon.connectors.jobs import names
from reckon.events.settings import Settings, Shares, Strategy
from tests.dra.objects import claim, device_class, machine, slow_machine, template
from tests.jobs.objects import urgent_class
from tests.pod_jobs import objects as pod_jobs
from tests.quota.objects import PRIORITIES, at, flavor, queue, team
from tests.scenario import GPU, group, meta, pod, sim, workload
from tests.volcano_jobs import jobs as volcano

NODES = "a", "b", "c"
CPUS, DEVICES = 3, 2  # Of each node.
QUOTA = 4  # Of each of two ClusterQueues, which lend to each other.
CAPABILITY = 6  # Of each of two share queues.
LAST_ARRIVAL_S = 60
LEVELS = [each["metadata"]["name"] for each in PRIORITIES]
ONE_DEVICE = [{"name": "device", "resourceClaimTemplateName": "one"}]


def story(rng):
    """The manifests, and the settings."""
    kinds = rng.choice([SHARED, SHARED, QUOTED, QUOTED, SHARED + QUOTED])
    bodies = [*cluster(rng), *queues(rng, _gang in kinds, _queued_job in kinds)]
    if _gang in kinds and rng.random() < 0.3:
        bodies += _service(rng)
    count = rng.choice([2, 3, 3, 4])
    for index in range(count):
        # The later, the more urgent, so that they evict.
        level = LEVELS[min(2, rng.randint(0, 1) + 2 * index // (count - 1))]
        second = LAST_ARRIVAL_S * index // count + rng.choice([0, 0, 1, 10])
        bodies += at(f"{second}s", rng.choice(kinds)(rng, f"w{index}", level))
    return bodies, settings(rng)


def settings(rng):
    return Settings(
        placement=rng.choice([Strategy.LEAST_WASTE, Strategy.SPREAD]),
        repair_timeout_ms=60_000,
        round_size=rng.choice([1, 500, 500]),
        shares=Shares(preempt_by_priority=rng.random() < 0.8, reclaim=rng.random() < 0.5),
        webhooks=True,
    )


def probes():
    """Between them they need every CPU and device, so they start only if nothing has leaked."""
    claims = [{"name": f"d{n}", "resourceClaimTemplateName": "one"} for n in range(DEVICES)]
    return [pod(f"probe-{name}", cpu=CPUS, resourceClaims=claims) for name in NODES]


def cluster(rng, nodes=NODES):
    bodies = [device_class(extendedResourceName=GPU), template("one"), *PRIORITIES]
    for name in nodes:
        host, published = machine(name, DEVICES, cpu=CPUS)
        slow = name == nodes[0] and rng.random() < 0.25  # Its devices have binding conditions.
        bodies += host, slow_machine(name, DEVICES, after="3s")[1] if slow else published
    return bodies


def queues(rng, shared, quoted):
    bodies = []
    if shared:
        bodies += (queue(name, capability={"cpu": CAPABILITY}) for name in "xy")
    if quoted:
        bodies += flavor(), *(urgent_class(value, name) for value, name in enumerate(LEVELS))
        for name in "xy":
            reclaim = rng.choice(["Never", "LowerPriority", "Any"])
            preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": reclaim}
            bodies += team(name, {"cpu": QUOTA}, cohort="all", preemption=preemption)
    return bodies


def shape(rng):
    """How many pods, the CPUs of each, and their `sim` annotations."""
    size, cpu = rng.choice([(2, 2), (2, 2), (2, 2), (2, 1), (3, 1)])
    return size, cpu, {"run": f"{rng.randint(20, 70)}s", "grace": rng.choice(["0s", "5s"])}


def job(name, member, size):
    return workload("Job", member, name, parallelism=size, completions=size, backoffLimit=10_000)


def _gang(rng, name, level):
    size, cpu, script = shape(rng)
    style = rng.choice(["plain", "template", "template", "extended", "shared"])
    spec, bodies = {"gpus": int(style == "extended")}, []
    if style == "template":
        spec["resourceClaims"] = ONE_DEVICE
    elif style == "shared":  # Its pods must share a node too.
        size, cpu, bodies = 2, 1, [claim(name)]
        spec["resourceClaims"] = [{"name": "device", "resourceClaimName": name}]
    member = sim(pod(name, cpu=cpu, group=name, **spec), **script)
    bodies.append(group(name, size, queue=rng.choice("xy"), priorityClassName=level))
    return [*bodies, job(name, member, size)]


def _volcano_job(rng, name, level):
    size, cpu, script = shape(rng)
    spec = {"queue": rng.choice("xy"), "priorityClassName": level, "maxRetry": 100}
    if rng.random() < 0.5:
        spec["policies"] = [volcano.on("PodEvicted", "RestartJob")]
    return [volcano.job(volcano.task("t", size, cpu, script), name=name, **spec)]


def _service(rng):
    member = pod("service", group="service", restartPolicy="Always")
    found = group("service", 2, queue="x", priorityClassName=rng.choice(LEVELS))
    return [found, workload("Deployment", member, "service", replicas=2)]


def quota_labels(rng, level):
    return {names.QUEUE: rng.choice("xy"), names.PRIORITY_CLASS: level}


def _queued_job(rng, name, level):
    size, cpu, script = shape(rng)
    spec = {"resourceClaims": ONE_DEVICE} if rng.random() < 0.4 else {}
    member = sim(pod(name, cpu=cpu, **spec), **script)
    return [meta(job(name, member, size), labels=quota_labels(rng, level))]


def _queued_pod(rng, name, level):
    _, _, script = shape(rng)
    labels, spec = quota_labels(rng, level), {"schedulerName": "reckon"}
    return [pod_jobs.pod(name, cpu=2, labels=labels, spec=spec, **script)]


SHARED = _gang, _gang, _gang, _volcano_job
QUOTED = _queued_job, _queued_job, _queued_job, _queued_pod
