"""What other controllers say of Workloads and ProvisioningRequests, as later documents."""

from reckon.connectors.kinds import KUEUE, PROVISIONING_REQUEST
from tests.quota.objects import admission_check, conditions, flavor, status, team
from tests.scenario import GPU, sim
from tests.simulated.scenes import manifest

PROVISIONER = "kueue.x-k8s.io/provisioning-request"


def checked_by(*names, quotas=None, **spec):
    """The queue `q`, with these checks."""
    strategy = {"admissionChecks": [{"name": name} for name in names]}
    return team("q", quotas or {"cpu": 1}, admissionChecksStrategy=strategy, **spec)


def setup(*names, **more):
    return [flavor(), *map(admission_check, names), *checked_by(*names, **more)]


def provisioning(flavor_spec=None, **spec):
    """The queue `q`, whose check `nodes` has the configuration `config`."""
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig"}
    check = {"controllerName": PROVISIONER, "parameters": parameters | {"name": "config"}}
    return [
        flavor(**flavor_spec or {}),
        manifest(KUEUE, "AdmissionCheck", "nodes", spec=check),
        *checked_by("nodes", quotas={"cpu": 8, GPU: 8}),
        config(**spec),
    ]


def config(**spec):
    spec = {"provisioningClassName": "queued"} | spec
    return manifest(KUEUE, "ProvisioningRequestConfig", "config", spec=spec)


def says(time, state, check="budget", of="w", **fields):
    entry = {"name": check, "state": state} | fields
    return sim(manifest(KUEUE, "Workload", of, status={"admissionChecks": [entry]}), at=time)


def pods_ready(time, reason, of="w"):
    ready = {"type": "PodsReady", "status": str(not reason.startswith("Wait")), "reason": reason}
    return sim(manifest(KUEUE, "Workload", of, status={"conditions": [ready]}), at=time)


def autoscaler(time, outcome, request="w-nodes-1", message="", holds=True, **fields):
    found = {"conditions": [{"type": outcome, "status": str(holds), "message": message}]} | fields
    kind = PROVISIONING_REQUEST
    return sim(manifest(kind.api_version, kind.name, request, status=found), at=time)


def changed(body, time, **spec):
    return sim(body | {"spec": body["spec"] | spec}, at=time)


def entries(run, name="w"):
    return {each["name"]: each for each in status(run, "Workload", name).get("admissionChecks", ())}


def states(run, name="w"):
    return {check: each["state"] for check, each in entries(run, name).items()}


def stands(run, *kinds, name="w"):
    found = conditions(run, name)
    return [f"{found[kind]['status']} {found[kind]['reason']}" for kind in kinds]


def tallies(run, name="w"):
    evictions = status(run, "Workload", name)["schedulingStats"]["evictions"]
    return {(each["reason"], each["underlyingCause"]): each["count"] for each in evictions}


def seconds(run, kind, name="w"):
    """When each decision of this kind was made for a Workload."""
    return [int(second) for second, each in run.decisions(kind) if each.ticket.name == name]


def is_active(run, name="w"):
    return run.all("Workload")[name]["spec"]["active"]
