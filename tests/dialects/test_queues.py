"""What the log is told about queues, Workloads and policies, as a watch would deliver them."""

import pytest

from reckon.connectors import kinds
from reckon.connectors.client import Listing
from reckon.connectors.dialects.catalog import BY_KIND_KEY
from reckon.connectors.watching.mirror import Mirror
from reckon.events.devices import ClaimSource
from reckon.events.observations import Gone, Grouping, Membership
from reckon.events.queues import CheckRule, Fungibility, Preempt, Preemption, Quota, RequireFit
from reckon.events.workloads import Assignment, ContainerRole, Disruption
from tests.simulated.queues import admitted, cluster_queue, queue, ticket
from tests.simulated.scenes import manifest, meta, owned, pod, priority_class

MARCH_MS = 1_772_323_200_000


def stored(body, uid="u"):
    return meta(body, uid=uid, resourceVersion="1")


def seen(body, **annotations):
    body = meta(body, annotations=annotations) if annotations else body
    mirror = Mirror({})
    mirror.watched(BY_KIND_KEY[kinds.kind_key(body["apiVersion"], body["kind"])].kind, stored(body))
    return next(iter(mirror.drain()), None)


def of(kind, **fields):
    return manifest(kind.api_version, kind.name, "x", **fields)


def test_a_bare_cluster_queue_has_the_defaults_of_its_crd():
    found = seen(cluster_queue(quota={"borrowingLimit": 0}))
    assert found.groups[0].flavors[0].quotas == (Quota("cpu", 4000, 0, None),)
    assert (found.preemption, found.fungibility) == (Preemption(), Fungibility())
    assert (found.namespaces, found.weight_milli, found.strict) == (None, 1000, False)
    assert seen(cluster_queue(namespaceSelector={})).namespaces == ()


def test_both_spellings_of_a_cluster_queue_say_the_same():
    older = cluster_queue(
        cohort="all",
        admissionChecks=["budget"],
        flavorFungibility={"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"},
    )
    newer = cluster_queue(
        cohortName="all",
        admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]},
        flavorFungibility={"whenCanPreempt": "MayStopSearch"},
    )
    assert seen(older) == seen(newer)
    assert (seen(older).cohort, seen(older).checks) == ("all", (CheckRule("budget"),))
    assert seen(cluster_queue(cohort="before", cohortName="after")).cohort == "after"


def test_a_cluster_queues_policies():
    borrowing = {"policy": "LowerPriority", "maxPriorityThreshold": 0}
    body = cluster_queue(
        preemption={"reclaimWithinCohort": "Any", "borrowWithinCohort": borrowing},
        fairSharing={"weight": "250m"},
        admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"},
    )
    found = seen(body, **{"reckon.dev/reserve-after": "30m"})
    assert found.preemption == Preemption(Preempt.NEVER, Preempt.ANY, True, 0)
    assert (found.weight_milli, found.by_usage, found.patience_ms) == (250, True, 1_800_000)


def test_a_null_is_an_unset_field():
    assert seen(cluster_queue(admissionChecksStrategy=None)) == seen(cluster_queue())


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (cluster_queue(quota={"nominalQuota": -1}), "must not be negative"),
        (cluster_queue(quota={"name": "memory"}), "must list exactly the covered cpu"),
        (meta(queue(), annotations={"reckon.dev/reserve-after": "soon"}), "not a duration"),
        (queue(capability={"cpu": "lots"}), "not a quantity"),
        (of(kinds.COHORT, spec={"parentName": 3}), "parentName"),
        (ticket(podSets=[{"template": {}}] * 2), "pod set main is listed twice"),
    ],
)
def test_what_cannot_be_read_says_why(body, cause):
    assert cause in seen(body).problem


def test_a_flavor_may_say_whether_fit_is_required(caplog):
    flavor, key = of(kinds.RESOURCE_FLAVOR), "reckon.dev/require-fit"
    assert seen(flavor).require_fit is None
    assert seen(flavor, **{key: "never"}).require_fit is RequireFit.NEVER
    assert seen(flavor, **{key: "yes"}) is None
    assert "auto, always or never, not 'yes'" in caplog.text


def test_a_workloads_template_is_kept_as_written():
    template = pod(
        resources={"requests": {"cpu": 0}, "limits": {"memory": "1Ki"}},
        initContainers=[{"restartPolicy": "Always"}, {}],
        resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}],
        nodeSelector={"zone": "a"},
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    )
    [pod_set] = seen(ticket(template=template)).pod_sets
    sidecar, init, main = pod_set.size.containers
    assert (pod_set.name, pod_set.count, pod_set.constraints.selector) == ("main", 1, {"zone": "a"})
    assert (sidecar.role, init.role) == (ContainerRole.SIDECAR, ContainerRole.INIT)
    assert (main.requests, main.limits) == ({"cpu": 0}, {"memory": 1024})
    assert pod_set.claims[0].source is ClaimSource.AWAITED
    assert (pod_set.volumes.claims, pod_set.unsupported) == (("data",), ())


def test_only_a_workload_priority_class_is_followed():
    source = "kueue.x-k8s.io/workloadpriorityclass"
    own = seen(ticket(priorityClassName="high", priorityClassSource=source, priority=5))
    pods = seen(ticket(priorityClassRef={"kind": "PriorityClass", "name": "high"}))
    assert (own.priority, own.priority_class, own.pod_priority_class) == (5, "high", "")
    assert (pods.priority, pods.priority_class, pods.pod_priority_class) == (None, "", "high")


def test_a_workload_is_charged_until_its_quota_is_released():
    evicted = seen(admitted(ticket(), Evicted=True))
    assert evicted.admission.assignments == (Assignment("main", 1, {"cpu": "any"}, {"cpu": 1500}),)
    assert (evicted.reserved_ms, evicted.evicted_ms, evicted.admitted) == (MARCH_MS, MARCH_MS, True)
    released = seen(admitted(ticket(), Evicted=True, QuotaReserved=False))
    assert (released.admission, released.evicted_ms, released.admitted) == (None, None, False)


def test_a_workload_that_cannot_be_read_is_still_charged():
    found = seen(admitted(ticket(priority="high")))
    assert "priority" in found.problem
    assert (found.queue, found.admission.assignments[0].usage) == ("lq", {"cpu": 1500})


def test_a_workloads_owner_and_times():
    body = owned(ticket(maximumExecutionTimeSeconds=60), "Job", "train", "j")
    found = seen(body, **{"reckon.dev/release-after": "5s"})
    assert (found.owner.uid, found.stop_ms, found.disruption.max_run_ms) == ("j", 5000, 60_000)


def test_a_volcano_queue_is_unlimited_by_a_zero_of_cpu_and_barred_by_a_zero_of_gpus():
    capability = {"cpu": 0, "nvidia.com/gpu": 0, "memory.deviceclass/gpu": "1Ki"}
    body = queue(capability=capability, parent="root", dequeueStrategy="fifo")
    found = seen(body | {"status": {"state": "Closing"}})
    assert found.capability == {"memory.deviceclass/gpu": 1024, "nvidia.com/gpu": 0}
    assert (found.parent, found.strict, found.closed, found.reclaimable) == ("", True, True, True)


def test_only_commands_about_queues_and_jobs_are_seen(caplog):
    closing = of(kinds.COMMAND, action="CloseQueue", target={"kind": "Queue", "name": "q"})
    assert (seen(closing).queue, seen(closing).close) == ("q", True)
    aborting = of(kinds.COMMAND, action="AbortJob", target={"kind": "Job", "name": "j"})
    assert (seen(aborting).job, seen(aborting).action) == ("j", "AbortJob")
    assert seen(aborting | {"target": {"kind": "Pod", "name": "j"}}) is None
    assert not caplog.text


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (pod(), None),
        (meta(pod(), labels={"volcano.sh/preemptable": "True"}), None),
        (meta(pod(), annotations={"volcano.sh/preemptable": "maybe"}), Disruption(protected=True)),
        (meta(pod(), namespace="kube-system"), Disruption(critical=True)),
        (meta(pod(), labels={"volcano.sh/cooldown-time": "1m"}), Disruption(min_run_ms=60_000)),
        (pod(activeDeadlineSeconds=2), Disruption(max_run_ms=2000)),
        (pod(preemptionPolicy="Never"), Disruption(may_preempt=False)),
    ],
)
def test_what_a_pod_says_about_eviction(body, expected):
    assert seen(body).disruption == expected


def test_a_pods_queue_and_ticket():
    assert seen(pod()).membership.queue == ""
    assert seen(pod(schedulerName="volcano")).membership.queue == "default"
    assert seen(pod(), **{"scheduling.volcano.sh/queue-name": "q"}).membership.queue == "q"
    both = {"kueue.x-k8s.io/workload": "w", "scheduling.k8s.io/group-name": "g"}
    found = seen(meta(pod(), labels={"kueue.x-k8s.io/podset": "workers"}), **both)
    assert found.membership == Membership(Grouping.TICKET, "w", "workers")


def test_a_pod_was_bound_when_its_condition_says_however_late_it_starts():
    bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-03-01T00:00:00Z"}
    status = {"status": {"conditions": [bound], "startTime": "2026-03-01T00:00:09Z"}}
    assert seen(pod(nodeName="n") | status).bound_ms == MARCH_MS
    assert seen(pod() | status).bound_ms == 0


def test_shared_gpus_and_bad_durations_hold_their_pods():
    [shared] = seen(pod(resources={"requests": {"volcano.sh/gpu-number": 1}})).unsupported
    assert "volcano.sh/gpu-number" in shared
    group = of(kinds.POD_GROUP)
    assert seen(group, **{"sla-waiting-time": "1h"}).patience_ms == 3_600_000
    assert "'60' is not a duration" in seen(group, **{"sla-waiting-time": "60"}).unsupported[0]


def test_a_priority_class_may_forgo_preemption():
    assert not seen(priority_class("patient", 1, preemptionPolicy="Never")).may_preempt


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"minAvailable": "50%"}, (50, True, True)),
        ({"minAvailable": 0}, (0, False, True)),
        ({"maxUnavailable": 2}, (2, False, False)),
        ({}, (0, False, False)),
    ],
)
def test_a_disruption_budget(spec, expected):
    found = seen(of(kinds.DISRUPTION_BUDGET, spec=spec))
    assert (found.count, found.percent, found.must_stay, found.selector) == (*expected, None)


def test_what_is_left_of_a_resource_quota():
    hard = {
        "cpu": 4,
        "requests.cpu": 3,
        "requests.nvidia.com/gpu": 1,
        "limits.cpu": 1,
        "secrets": 1,
    }
    used = {"requests.cpu": "500m", "requests.nvidia.com/gpu": 2}
    body = of(kinds.RESOURCE_QUOTA, spec={"hard": hard}, status={"used": used})
    assert seen(body).left == {"cpu": 2500, "nvidia.com/gpu": 0}
    assert seen(of(kinds.RESOURCE_QUOTA, spec={"hard": hard, "scopes": ["BestEffort"]})) is None


def test_a_boundless_resource_quota_still_fits_in_the_log():
    assert seen(of(kinds.RESOURCE_QUOTA, spec={"hard": {"cpu": "9E"}})).left == {"cpu": 2**63 - 1}


def test_a_limit_range_bounds_containers_and_pods():
    limits = [
        {"type": "Container", "max": {"cpu": 2}, "defaultRequest": {"cpu": 1}},
        {"type": "Pod", "min": {"cpu": "100m"}},
    ]
    found = seen(of(kinds.LIMIT_RANGE, spec={"limits": limits}))
    assert (found.default_requests, found.container.most) == ({"cpu": 1000}, {"cpu": 2000})
    assert (found.pod.least, found.pod.most) == ({"cpu": 100}, {})


def test_listing_one_sign_of_an_autoscaler_leaves_the_other():
    status = of(kinds.AUTOSCALER_STATUS)
    status = meta(status, namespace="kube-system", name="cluster-autoscaler-status")
    mirror = Mirror({})
    mirror.watched(kinds.AUTOSCALER_STATUS, stored(status, "map"))
    mirror.watched(kinds.NODE_POOL, stored(of(kinds.NODE_POOL), "pool"))
    assert [each.uid for each in mirror.drain()] == ["map", "pool"]
    mirror.listed(kinds.NODE_POOL, Listing([], "2"))
    assert mirror.drain() == [Gone("pool")]
