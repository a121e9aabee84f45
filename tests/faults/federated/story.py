"""A hub with no nodes, two small members, and more work than fits, from a seed.

Every pod is marked with its job and its queue, which is all that the oracle knows it by.
"""

from reckon.connectors.dialects.members import member_body
from reckon.connectors.dialects.volcano import QUEUE_NAME
from reckon.connectors.dispatch import marks
from reckon.connectors.jobs import names
from tests.dra.objects import device_class, template
from tests.faults import story as single
from tests.faults.story import LAST_ARRIVAL_S, LEVELS, ONE_DEVICE
from tests.federation.hubs import MULTIKUEUE, multikueue
from tests.quota.objects import PRIORITIES, annotate, at
from tests.scenario import meta, pod, sim, within
from tests.volcano_jobs import jobs as volcano

MEMBERS = "east", "west"
NODES = "a", "b"  # Of each.
JOB, QUEUE, BOLD = "test/job", "test/queue", "test/bold"  # The last has `move-after`.
QUOTED = "cohort"  # Stands for both ClusterQueues.


def story(rng, quoted):
    """Its work is in ClusterQueues if `quoted`, or else in share queues."""
    bodies = [device_class(), template("one"), *PRIORITIES, *single.queues(rng, not quoted, quoted)]
    if quoted and rng.random() < 0.5:
        for queue in (each for each in bodies if each["kind"] == "ClusterQueue"):
            queue["spec"] |= MULTIKUEUE
        bodies += multikueue(*MEMBERS)
    for name in MEMBERS:
        own = (each for each in single.cluster(rng, NODES) if each != template("one"))
        bodies += member_body(name, cost=rng.randrange(2)), *within(name, *own)
    kinds = [_job] * 4 + [_direct_job] if quoted else [_job] * 3 + [_volcano_job]
    count = rng.choice([2, 2, 3, 3, 4])
    for index in range(count):
        level = LEVELS[min(2, rng.randint(0, 1) + 2 * index // (count - 1))]
        second = LAST_ARRIVAL_S * index // count + rng.choice([0, 0, 1, 10])
        bodies += at(f"{second}s", rng.choice(kinds)(rng, f"w{index}", level, quoted))
    return bodies


def probe(member, quoted):
    """The two need all the quota there is, and every device, and never end."""
    name, queue = f"probe-{member}", "xy"[MEMBERS.index(member)]
    size, cpu, each = (single.QUOTA, 1, 1) if quoted else (len(NODES), single.CPUS, single.DEVICES)
    claims = [{"name": f"d{n}", "resourceClaimTemplateName": "one"} for n in range(each)]
    body = _queued(pod(name, cpu=cpu, resourceClaims=claims), name, size, queue, quoted)
    return annotate(body, {marks.SELECTOR: f"{marks.CLUSTER}={member}"})


def _marked(member, name, queue, quoted):
    return annotate(member, {JOB: name, QUEUE: QUOTED if quoted else queue})


def _batch_job(rng, name, level, quoted, **spec):
    size, cpu, script = single.shape(rng)
    member = sim(pod(name, cpu=cpu, priorityClassName=level, **spec), **script)
    return _queued(member, name, size, rng.choice("xy"), quoted)


def _queued(member, name, size, queue, quoted):
    body = single.job(name, _marked(member, name, queue, quoted), size)
    if quoted:
        return meta(body, labels={names.QUEUE: queue})
    return annotate(body, {QUEUE_NAME: queue})


def _job(rng, name, level, quoted):
    spec = {"resourceClaims": ONE_DEVICE} if rng.random() < 0.4 else {}
    body = _batch_job(rng, name, level, quoted, **spec)
    if rng.random() < 0.1:
        body["spec"]["template"] = annotate(body["spec"]["template"], {BOLD: "true"})
        body = annotate(body, {marks.MOVE_AFTER: "10s"})
    if rng.random() < 0.4:  # So that they meet, and preempt.
        body = annotate(body, {marks.PREFERENCE: MEMBERS[0]})
    return [body]


def _direct_job(rng, name, level, quoted):
    return within(rng.choice(MEMBERS), _batch_job(rng, name, level, quoted))


def _volcano_job(rng, name, level, quoted):
    size, cpu, script = single.shape(rng)
    task, queue = volcano.task("t", size, cpu, script), rng.choice("xy")
    task["template"] = _marked(task["template"], name, queue, quoted)
    spec = {"queue": queue, "priorityClassName": level, "maxRetry": 100}
    return [volcano.job(task, name=name, **spec)]
