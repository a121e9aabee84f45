"""Events in which, between them, every field is set. A field that is added needs one here."""

from msgspec.structs import replace

from reckon.connectors.dialects.volumes.sources import DRIVERS
from reckon.connectors.jobs.names import workload_name
from reckon.connectors.kinds import LEADER_WORKER_SET, STATEFUL_SET
from reckon.events import batch as b
from reckon.events import devices as d
from reckon.events import federation as f
from reckon.events import neighbours as n
from reckon.events import observations as o
from reckon.events import policies, provisioning, vgpu
from reckon.events import queues as q
from reckon.events import topology as t
from reckon.events import volumes as v
from reckon.events import workloads as w
from reckon.events.incidents import BrakeSeen, Pause
from reckon.events.job_status import JobCondition, JobStatus, Tally
from reckon.events.jobs import Ending, JobSeen
from reckon.events.pod_jobs import GroupTerms, QueuedPart, ReplicatedSeen, TicketTerms
from reckon.events.routes import Copy, Route
from reckon.events.settings import Backoff
from reckon.events.values import (
    Constraints,
    Labels,
    NodeTerm,
    Operator,
    Owner,
    Preference,
    Ref,
    Requirement,
    Resources,
    Taint,
    Toleration,
)

T = 1_767_225_600_000
CPU, LABELS = Resources(cpu=1500), Labels(a="b")
WANTED = (Requirement("a", Operator.IN, ("b",)),)
TERM = NodeTerm(WANTED, (Requirement("metadata.name", Operator.IN, ("n",)),))
TAINTS = (Taint("k", "v", "NoSchedule"),)
TOLERATIONS = (Toleration("k", "Equal", "v", "NoExecute", 0), Toleration(operator="Exists"))
CONSTRAINTS = Constraints(LABELS, (TERM,), (Preference(5, TERM),), TOLERATIONS)
OWNER = Owner("example.com/v1", "Thing", "thing", "owner")
AMOUNTS = (d.Amount("memory", "1.5"),)
BY_LABEL = t.TopologyRequest("rack", True, slices=(t.Slicing("host", 2),), company="all")
BY_TIER = t.TopologyRequest("", True, tiered=True, tier=2)
NEAR = n.PodTerm("zone", n.Selection(WANTED, ("ns",), WANTED))
SPREAD = n.Spread("zone", n.Selection(WANTED, ("ns",)), 2, 3, False, True)
RULES = n.NeighbourRules(
    (NEAR,),
    (n.PodTerm("zone", n.NOBODY),),
    (SPREAD,),
    (n.HostPort(53, "UDP", "10.0.0.1"),),
    (replace(NEAR, weight=3), replace(NEAR, weight=-4)),
    (SPREAD,),
)

POD = o.PodSeen("pod", "ns", "p", T, "reckon", Resources(cpu=1500, pods=1))
TERMS = TicketTerms("lq", "urgent", "high", 60_000, "example.com/gate")
QUEUED = {
    "managed": "true",
    "max-exec-time-seconds": "60",
    "priority-class": "urgent",
    "queue-name": "lq",
}
PODS = [
    replace(
        POD,
        labels=LABELS,
        constraints=CONSTRAINTS,
        claims=(
            d.PodClaim("a", d.ClaimSource.NAMED, "c"),
            d.PodClaim("b", d.ClaimSource.GENERATED, "c", "t"),
            d.PodClaim("c", d.ClaimSource.UNNEEDED, "", "t"),
        ),
        neighbours=RULES,
        gates=("gate",),
        priority=7,
        membership=o.Membership(o.Grouping.NAMED, "g", "worker", 2, "q"),
        disruption=w.Disruption(True, True, 1500, 60_000, False),
        topology=BY_LABEL,
    ),
    replace(
        POD,
        name="j-worker-3",
        controller=Owner("batch.volcano.sh/v1alpha1", "Job", "j", "job"),
        node="n",
        bound_ms=T,
        phase=o.PodPhase.FAILED,
        terminating=True,
        gone_by_ms=T,
        batch=b.BatchPart(b.Replica("worker", 3), 2, False, 4, 137),
    ),
    replace(
        POD,
        name="j-worker-3",
        controller=Owner("batch.volcano.sh/v1alpha1", "Job", "j", "job"),
        requests=Resources(
            {
                "pods": 1,
                "volcano.sh/vgpu-cores": 60,
                "volcano.sh/vgpu-memory": 200,
                "volcano.sh/vgpu-number": 3,
            }
        ),
        node="n",
        bound_ms=T,
        phase=o.PodPhase.RUNNING,
        batch=b.BatchPart(b.Replica("worker", 3), ready=True),
        vgpu=vgpu.VgpuPart(
            (vgpu.CardAsk("a", 2, 100, None, 30), vgpu.CardAsk("b", 1, 0, 50)),
            vgpu.CardChoice(("u",), ("v",), ("T4",)),
            (vgpu.CardShare("u", 100, 30),),
        ),
    ),
    replace(
        POD,
        requests=Resources({"pods": 1, "volcano.sh/vgpu-number": 1}),
        vgpu=vgpu.VgpuPart((vgpu.CardAsk("a", 1, 0, 100),), vgpu.CardChoice(not_models=("T4",))),
    ),
    replace(
        POD,
        labels=Labels({f"kueue.x-k8s.io/{key}": value for key, value in QUEUED.items()}),
        gates=("kueue.x-k8s.io/admission",),
        membership=o.Membership(o.Grouping.TICKET, "w", "role"),
        queued=QueuedPart(
            "w", "role", TERMS, GroupTerms(3, True, True), True, False, True, True, True
        ),
    ),
]

WAY = d.Alternative("r/a", "gpu", None, ("true",), AMOUNTS, TOLERATIONS, True)
SPEC = d.ClaimSpec(
    (d.DeviceRequest("r", (WAY,)), d.DeviceRequest("s", (d.Alternative("s", "gpu", 2),))),
    (d.Constraint("x/y", True, ("r",)),),
    (d.ConfigScope(("s",)),),
    ("derivedAttributes",),
)
GIVEN = d.AllocatedDevice(
    "s", "x", "pool", "dev", True, "share", AMOUNTS, TOLERATIONS, ("Up",), ("Down",)
)
DEVICE = d.Device(
    "dev",
    (
        d.Attribute("x/b", d.AttributeType.BOOL, ("false",)),
        d.Attribute("x/i", d.AttributeType.INT, ("0", "1"), True),
    ),
    (d.Capacity("m", "8", d.RequestPolicy("2", ("1", "2"), "0", "4", "1")),),
    (d.CounterSet("set", AMOUNTS),),
    TAINTS,
    True,
    d.Reach(term=TERM),
    True,
    ("Up",),
    ("Down",),
    ("nodeAllocatableResourceMappings",),
)
DEVICES = [
    d.SliceSeen("s", "s", "x", "pool", 3, 2, None, (DEVICE,), (d.CounterSet("set", AMOUNTS),)),
    d.SliceSeen("s", "s", "x", "pool", reach=d.Reach("n")),
    d.DeviceClassSeen("c", "c", 2, T, ("true",), "x/gpu", 2, ("extendedResourceRequest",)),
    d.TaintRuleSeen("r", "r", TAINTS[0], d.TaintTarget("x", "pool", "dev", "c", ("true",))),
    d.ClaimTemplateSeen("t", "ns", "t", SPEC),
    d.ClaimSeen(
        "c",
        "ns",
        "c",
        SPEC,
        "pod",
        True,
        True,
        True,
        d.Allocation((GIVEN,), (TERM,)),
        T,
        (d.Consumer("u", "n", "jobs"),),
        (d.DeviceConditions("x", "pool", "dev", "share", ("Up",)),),
    ),
]

SIZE = w.PodSize(
    (
        w.ContainerSize(w.ContainerRole.SIDECAR, CPU),
        w.ContainerSize(w.ContainerRole.MAIN, Resources(cpu=0), CPU),
    ),
    CPU,
    CPU,
    "kata",
)
CLAIMS = (d.PodClaim("a", d.ClaimSource.AWAITED, "", "t"),)
POD_SET = w.PodSet(
    "main",
    4,
    SIZE,
    2,
    CONSTRAINTS,
    CLAIMS,
    (),
    BY_LABEL,
    "other",
    n.Likeness("ns", LABELS, RULES),
)
GATED = "It has an admission gate of gate (kueue.x-k8s.io/admission-gated-by)."
TICKET = w.WorkloadSeen(
    *("w", "ns", "w", T, 3, "lq", (POD_SET,), 0, "urgent", "high", False, OWNER),
    *(w.Disruption(max_run_ms=1000), 500, GATED, "gate", "before", "first", True),
    admission=w.Admission("cq", (w.Assignment("main", 2, Labels(cpu="f"), CPU),)),
    reserved_ms=T,
    admitted=True,
    admitted_ms=T,
    ran_ms=5000,
    checks=(w.CheckState("c", w.Answer.RETRY, "later", 2, (w.RoleSelector("main", LABELS),)),),
    readiness=w.Readiness.RECOVERING,
    readiness_ms=T,
    evicted_ms=T,
    reclaimable=Resources(main=1),
    finished=True,
    finished_ms=T,
    deleting=True,
    wedged=True,
    deactivating=True,
    last_evicted_ms=T,
    evicted_for=w.Ground.CHECK,
    set_aside=True,
    requeues=2,
    requeue_ms=T,
)
GROUPS = (q.ResourceGroup(("cpu",), (q.FlavorQuotas("f", (q.Quota("cpu", 1500, 0, 1000),)),)),)
SLICE = workload_name(STATEFUL_SET, "s", "s")
LEADERS = tuple(workload_name(LEADER_WORKER_SET, f"s-{index}", "s") for index in range(2))
OF_KUEUE = [
    TICKET,
    q.QuotaQueueSeen(
        *("q", "q", T, "all", GROUPS, WANTED, True, q.Stop.DRAIN),
        q.Preemption(q.Preempt.LOWER, q.Preempt.ANY, True, 0),
        q.Fungibility(False, True, True),
        *(0, True, (q.CheckRule("c", ("f",)),), 0, "", True),
        node_wait_ms=60_000,
    ),
    q.CohortSeen("c", "c", "all", GROUPS, 2500),
    q.LocalQueueSeen("l", "ns", "l", "q", q.Stop.HOLD, 500, CPU),
    q.FlavorSeen("f", "f", LABELS, TAINTS, TOLERATIONS, "t", q.RequireFit.NEVER, True),
    q.CheckSeen("c", "c", True, True, "config", True, True),
    q.TicketPrioritySeen("p", "p", 0),
    t.TopologySeen("t", "t", ("rack", "host"), True),
    provisioning.ProvisionConfigSeen("c", "c", "digest", ("cpu",), Backoff(1000, 5000, 2)),
    provisioning.ProvisionSeen(
        "p", "ns", "p", "w", "c", 2, "digest", provisioning.Progress.EXPIRED, "late", True
    ),
    JobSeen(
        *(
            "j",
            "ns",
            "j",
            "Job.batch",
            2,
            "lq",
            (POD_SET,),
            (),
            "urgent",
            "high",
            60_000,
            "w",
            "gate",
        ),
        *(True, "", True, True, True, True, None, None),
        *(True, True, Resources(main=1), Ending.FAILED),
    ),
    ReplicatedSeen("s", "ns", "s", STATEFUL_SET.key, 2, TERMS, (SLICE,), Resources(main=3), True),
    ReplicatedSeen(
        "s", "ns", "s", LEADER_WORKER_SET.key, 2, TERMS, LEADERS, Resources(leader=1, worker=2)
    ),
]

POLICY = b.BatchPolicy(b.BatchAction.RESTART_JOB, (b.BatchEvent.POD_FAILED,), None, 30_000)
TASKS = (
    b.BatchTask(
        "a", 4, 2, 5, (b.BatchPolicy(b.BatchAction.ABORT, exit_code=3),), (), False, 2, "high"
    ),
    b.BatchTask("b", 1, 1, after=("a",), after_any=True),
)
OF_VOLCANO = [
    o.GroupSeen(
        *("g", "ns", "g", T, o.Minimum(4, (o.RoleMinimum("a", 2),)), CPU, "q", "high", ()),
        *(o.GroupProgress(o.GroupPhase.BROKEN, 1, 2, 3), w.Disruption(True), 0, BY_TIER),
        (t.Subgroup("s", 2, 2, WANTED, ("part",), t.TopologyRequest("spine", tiered=True)),),
    ),
    q.ShareQueueSeen(
        *("q", "q", T, "top", 2, 3, CPU, CPU, CPU, False, True, True, True),
        *(q.NodeGroups("volcano.sh/nodegroup-name", ("a",), ("b",), ("c",), ("d",)), 1000),
        namespaces=WANTED,
        node_wait_ms=0,
    ),
    q.CommandSeen("c", "ns", "c", T, "q", True),
    q.CommandSeen("c", "ns", "c", T, "", False, "j", b.BatchAction.ABORT),
    t.HyperNodeSeen(
        "h",
        "h",
        1,
        "leaf",
        (t.Members(True, "low"), t.Members(pattern="n.*"), t.Members(labels=WANTED)),
    ),
    b.BatchJobSeen(
        *("job", "ns", "j", T, 2, OWNER, True, ("reckon", "volcano"), "j-job", 3, 2, 5, 0),
        *(TASKS, (POLICY,), True, ""),
        b.BatchState(b.BatchPhase.RESTARTING, 1, 2, b.BatchAction.RESTART_JOB, "again", T),
        b.BatchCounts(3, (b.TaskCount("a", 1, 2, 3, 4, 5),), 1, True),
    ),
]

BOUNDS = policies.Bounds(CPU, CPU)
OF_THE_CLUSTER = [
    o.NodeSeen(
        "n",
        "n",
        LABELS,
        Resources({"memory": 2**40 + 1, "volcano.sh/vgpu-number": 9}),
        TAINTS,
        True,
        (vgpu.Card("u", "NVIDIA-T4", 9, 16_000, False, True),),
        pinned=True,
    ),
    o.NamespaceSeen("ns", "ns", LABELS),
    o.PriorityClassSeen("p", "p", -5, True, False),
    policies.BudgetSeen("b", "ns", "b", WANTED, 50, True, True, 4),
    policies.NamespaceQuotaSeen(
        "q", "ns", "q", Resources({"cpu": 0, "deviceclass/gpu": 2, "pods": 3})
    ),
    policies.LimitRangeSeen("l", "ns", "l", CPU, CPU, BOUNDS, BOUNDS),
    policies.RuntimeClassSeen("r", "r", CPU),
    BrakeSeen("b", "b", Pause.ALL, "a typo", T),
    policies.AutoscalerSeen("a", "the Cluster Autoscaler"),
    policies.AutoscalerSeen("a", "Karpenter's NodePool gpu"),
]
ID = "0123456789abcdef01234567"
ASKED = v.VolumeRequest("fast", 2**30, ("ReadWriteOnce",), True, WANTED, "gold")
EBS = v.Attachable("ebs.csi.aws.com", ID, "kubernetes.io/aws-ebs")
IN_ZONE = Requirement("topology.kubernetes.io/zone", Operator.IN, ("a", "b"))
ZONAL = v.Vicinity((NodeTerm((IN_ZONE,)),))
DISKS = v.Disk("awsElasticBlockStore", ID, True, (), EBS), v.Disk("rbd", f"{ID}/{ID}", False, (ID,))
VOLUMES = v.PodVolumes(("data",), (v.EphemeralVolume("scratch", ASKED),), DISKS)
TICKET = next(each for each in OF_KUEUE if isinstance(each, w.WorkloadSeen))
STORAGE = [
    replace(POD, volumes=VOLUMES),
    replace(TICKET, pod_sets=tuple(replace(each, volumes=VOLUMES) for each in TICKET.pod_sets)),
    v.VolumeClaimSeen("c", "ns", "c", ASKED, "v", True, "n", "pod", True, True),
    v.VolumeSeen(
        *("v", "v", "fast", 7, ("ReadOnlyMany",), True, "gold", Labels({IN_ZONE.key: "a__b"})),
        *(replace(ZONAL, zones=(IN_ZONE,)), EBS, Ref("c", "ns", "c"), True, True),
    ),
    v.StorageClassSeen("s", "s", 5000, v.Attachable("disks"), True, ZONAL, True),
    v.StorageDriverSeen("d", "disks", True),
    v.StorageNodeSeen(
        "n", "n", (v.NodeDriver("disks", ("zone",)),), Resources({"disks": 0}), tuple(DRIVERS)
    ),
    v.StorageCapacitySeen("c", "ns", "c", "fast", ZONAL, 0, 5),
    v.AttachmentSeen("a", "a", "n", "disks", "v"),
]
NATIVE, PLUGINS = "g@scheduling.k8s.io", "g@scheduling.x-k8s.io"
OF_OTHER_GANGS = [
    o.GroupSeen(
        *("native", "ns", NATIVE, T, o.Minimum(4)),
        queue="q",
        disruption=w.Disruption(may_preempt=False, indivisible=True),
        topology=t.TopologyRequest("rack", required=True),
        priority=0,
        claims=(d.PodClaim("link", d.ClaimSource.GENERATED, "g-link", "links"),),
        passive=True,
    ),
    o.GroupSeen("plugins", "ns", PLUGINS, T, o.Minimum(2), CPU, "default", passive=True),
    replace(POD, membership=o.Membership(o.Grouping.NAMED, NATIVE, queue="q")),
    replace(
        POD,
        labels=Labels({"scheduling.x-k8s.io/pod-group": "g"}),
        membership=o.Membership(o.Grouping.NAMED, PLUGINS),
        heeds_notice=True,
    ),
]
ROUTE = Route(T, WANTED, ("east", "west"), 60_000, "q", "east")
PLAIN = w.PodSet("main", 1, w.PodSize((w.ContainerSize(w.ContainerRole.MAIN, CPU),)))
JOB = JobSeen("j", "ns", "j", "Job.batch", 1, pod_sets=(PLAIN,))
RUNNING = JobStatus((Tally("", 1, 1, 0, 2, 3),), started_ms=T, failed_indexes="1")
ENDED = JobCondition("Complete", True, "CompletionsReached", "done", T)
DONE = JobStatus((Tally(succeeded=1),), (ENDED,), T, T, "0")
TASK = b.BatchTask("main", 1, 1)
BATCH = b.BatchJobSeen(
    "j", "ns", "j", T, 1, None, False, ("volcano",), "j-j", 1, None, 3, None, (TASK,)
)
OF_FEDERATION = [
    f.MemberSeen("m", "east", LABELS, 5, (f.Cap("q", CPU), f.Cap("", CPU)), True, True, True),
    f.MemberSeen("m", "east", LABELS, implied=True, standing=q.Standing(True, "Active", "Hello")),
    f.MemberListSeen("l", "l", ("west", "east")),
    q.CheckSeen("c", "c", True, False, "l", True, False, True, q.Standing(False, "BadConfig", "")),
    replace(JOB, route=ROUTE),
    replace(JOB, active=True, locked=True, ready=True, copy=Copy("hub", "o", 2, True, RUNNING)),
    replace(JOB, ready=True, ending=Ending.SUCCEEDED, copy=Copy("hub", "o", 2, True, DONE)),
    replace(BATCH, route=ROUTE, pod_sets=(PLAIN,), priority_class="high"),
    replace(BATCH, copy=Copy("hub", "o", 1)),
]
SAMPLES = [
    *(*OF_OTHER_GANGS, *STORAGE, *OF_THE_CLUSTER, *PODS, *DEVICES),
    *(*OF_KUEUE, *OF_VOLCANO, *OF_FEDERATION),
]
