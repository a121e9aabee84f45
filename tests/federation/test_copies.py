"""What a member makes of the hub's job, and when it refuses. No scheduler takes part."""

import json
from copy import deepcopy

import pytest

from reckon.connectors import kinds
from reckon.connectors.applying.gateway import Stale
from reckon.connectors.client import FORBIDDEN, ApiError
from reckon.connectors.dispatch import marks
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.routing import copy_of, federate, is_routed
from reckon.connectors.jobs import names
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobCondition, JobStatus, Tally
from reckon.events.values import Ref
from tests.devices.scene import way
from tests.dra.objects import device_class, template
from tests.federation.courier import TICKET, Courier
from tests.jobs import objects
from tests.jobs.samples import SECRET, condition, sample_of
from tests.scenario import meta, node, stage, within
from tests.simulated.scenes import manifest

OF_OPERATORS = [BY_KEY[key] for key in PORTABLES if key in BY_KEY and key != kinds.JOB.key]
CLAIMS = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "t"}]}


def job(name="j", spec=None, **pod):
    body = objects.job(name, template=objects.template(**pod), **spec or {})
    del body["metadata"]["labels"]
    return routed(body)


def routed(body):
    federate(body := deepcopy(body))
    return body


class Pair:
    """A hub, and the member `east`."""

    def __init__(self, *bodies, east=(), kind=kinds.JOB):
        self.run = stage(*bodies, within("east", node("n"), *east))
        self.hub, self.east = self.run.world.client, self.run.site("east").client
        self.kind, self.courier = kind, self.courier_of("j", kind)

    def courier_of(self, name, kind=kinds.JOB):
        return Courier(self.hub, self.east, self.run.world.clock, kind, name)

    def do(self, request):
        answers = []

        async def main():
            answers.append(await request)

        self.run.world.run(main)
        return answers[0]

    def has(self, kind):
        return self.run.all(kind, "east")


class Lossy:
    """The first write of one verb is held up on its way, and its sender hears nothing."""

    def __init__(self, client, verb):
        self._client, self._verb, self.late = client, verb, None

    def __getattr__(self, name):
        return self._lose if name == self._verb else getattr(self._client, name)

    async def _lose(self, *request, **options):
        self.late = lambda: getattr(self._client, self._verb)(*request, **options)
        raise ConnectionResetError  # As if the connector had died.


def test_a_copy_is_made_suspended_without_what_speaks_to_the_hub():
    original = meta(
        job(spec={"ttlSecondsAfterFinished": 0}),
        labels={"team": "a", names.QUEUE: "lq"},
        annotations={
            marks.PREFERENCE: "east",
            "kubectl.kubernetes.io/last-applied-configuration": "{}",
        },
    )
    pair = Pair(original)

    copy = pair.do(pair.courier.create())

    uid = pair.run.all("Job")["j"]["metadata"]["uid"]
    assert copy["metadata"]["labels"] == {"team": "a"}
    assert copy["metadata"]["annotations"] == {
        marks.HUB: "hub",
        marks.ORIGIN: uid,
        marks.ATTEMPT: "1",
    }
    assert copy["spec"]["suspend"]
    assert copy["spec"].keys().isdisjoint({"managedBy", "ttlSecondsAfterFinished"})
    assert not pair.has("Pod")


@pytest.mark.parametrize("adapter", OF_OPERATORS, ids=lambda each: each.kind.name)
def test_an_operators_job_goes_out_and_its_status_comes_back(adapter):
    sample, kind = sample_of(adapter), adapter.kind
    pair = Pair(routed(sample.job), kind=kind)
    courier = pair.courier

    def shown(status):
        pair.do(pair.east.patch(kind, "default", "j", {"status": status}, subresource="status"))
        pair.do(courier.bring_back())
        return adapter.progress(pair.do(courier.original()))

    copy = pair.do(courier.create())
    assert adapter.is_suspended(copy)
    assert "managedBy" not in json.dumps(copy)
    copy = pair.do(courier.start(zone="a"))
    assert not adapter.is_suspended(copy)
    for pod_set in adapter.pod_sets(copy, None):
        spec = pod_set.template["spec"]
        assert (spec["nodeSelector"], spec["schedulerName"]) == ({"zone": "a"}, "reckon")
        assert names.annotations_of(pod_set.template) == {names.WORKLOAD: TICKET}
        assert names.labels_of(pod_set.template) == {names.POD_SET: pod_set.name}

    assert shown(sample.running)[:2] == (True, True)
    pair.do(courier.bring_back(CopyStatus()))
    assert adapter.progress(pair.do(courier.original()))[:3] == (False, False, None)
    assert shown(sample.succeeded).ending == "Succeeded"
    assert shown(sample.running).ending == "Succeeded"


def test_a_message_that_quotes_the_job_enters_the_log_without_its_secrets():
    adapter = OF_OPERATORS[0]
    pair = Pair(routed(sample_of(adapter).job), kind=adapter.kind)
    copy = pair.do(pair.courier.create())

    status = {"conditions": [condition("Failed", message=f"bad env: {SECRET}")]}

    (said,) = copy_of(copy | {"status": status}).status.conditions
    assert said.message == "bad env: ..."


def test_creating_twice_makes_one_copy():
    pair = Pair(job())
    step = pair.do(pair.courier.creation())

    pair.do(pair.courier.take(step))
    first = pair.has("Job")
    pair.do(pair.courier.take(step))

    assert pair.has("Job") == first


def test_a_creation_that_lands_late_starts_nothing():
    pair = Pair(job())
    lossy = Lossy(pair.east, "create")
    with pytest.raises(ConnectionResetError):
        pair.do(pair.courier.take(pair.do(pair.courier.creation()), lossy))

    assert not copy_of(pair.do(lossy.late())).started
    assert not pair.has("Pod")


@pytest.mark.parametrize("again", [False, True])
def test_a_start_cannot_land_after_the_stop_even_on_the_next_copy(again):
    pair = Pair(job())
    courier, lossy = pair.courier, Lossy(pair.east, "patch")
    pair.do(courier.create())
    step = pair.do(courier.starting())
    with pytest.raises(ConnectionResetError):
        pair.do(courier.take(step, lossy))
    pair.do(courier.delete())
    if again:
        pair.do(courier.create())

    with pytest.raises(ApiError, match=r"modified|not found"):
        pair.do(lossy.late())
    with pytest.raises(Stale):
        pair.do(courier.take(step))
    assert not pair.has("Pod")


def test_a_job_that_has_changed_since_the_decision_is_not_copied():
    pair = Pair(job())
    step = pair.do(pair.courier.creation())
    pair.do(pair.hub.patch(kinds.JOB, "default", "j", {"spec": {"parallelism": 9}}))

    with pytest.raises(Stale, match="Job j has changed in the hub"):
        pair.do(pair.courier.take(step))
    assert not pair.has("Job")


def test_nor_is_one_whose_claim_template_has_been_replaced():
    pair = Pair(job(**CLAIMS), template("t", way()), east=[device_class()])
    step = pair.do(pair.courier.creation(templates=(Ref("an-earlier-one", "default", "t"),)))

    with pytest.raises(Stale, match="ResourceClaimTemplate t has changed in the hub"):
        pair.do(pair.courier.take(step))


def container(**fields):
    return {"containers": [{"name": "main", "image": "busybox"} | fields]}


def volume(**source):
    return {"volumes": [{"name": "v"} | source]}


FROM_KEY = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "x", "key": "a"}}}
SCRATCH = {"storageClassName": "x", "accessModes": ["ReadWriteOnce"]}


@pytest.mark.parametrize(
    ("kind", "pod"),
    [
        (kinds.SECRET, volume(secret={"secretName": "x"})),
        (kinds.SECRET, volume(projected={"sources": [{"secret": {"name": "x"}}]})),
        (kinds.SECRET, container(env=[FROM_KEY])),
        (kinds.SECRET, {"imagePullSecrets": [{"name": "x"}]}),
        (kinds.CONFIG_MAP, container(envFrom=[{"configMapRef": {"name": "x"}}])),
        (kinds.SERVICE_ACCOUNT, {"serviceAccountName": "x"}),
        (kinds.VOLUME_CLAIM, volume(persistentVolumeClaim={"claimName": "x"})),
        (kinds.STORAGE_CLASS, volume(ephemeral={"volumeClaimTemplate": {"spec": SCRATCH}})),
        (kinds.PRIORITY_CLASS, {"priorityClassName": "x"}),
        (kinds.RUNTIME_CLASS, {"runtimeClassName": "x"}),
        (kinds.RESOURCE_CLAIM, {"resourceClaims": [{"name": "c", "resourceClaimName": "x"}]}),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_what_the_member_lacks_is_named(kind, pod):
    pair = Pair()
    pair.do(pair.hub.create(kinds.JOB, "default", job(**pod)))

    with pytest.raises(ValueError, match=rf"^It has no {kind.name} x\.$"):
        pair.do(pair.courier.create())
    assert not pair.has("Job")


def test_what_it_has_or_can_do_without_or_may_not_read_is_no_obstacle():
    class Unprivileged:
        def __getattr__(self, name):
            return getattr(pair.east, name)

        async def get(self, kind, *name):
            if kind == kinds.CONFIG_MAP:
                raise ApiError(FORBIDDEN, 'User "east" cannot get resource "configmaps"')
            return await pair.east.get(kind, *name)

    sources = [{"secret": {"name": "there"}}, {"secret": {"name": "spare", "optional": True}}]
    there = manifest("v1", "Secret", "there", stringData={"a": SECRET})
    unseen = {"configMap": {"name": "unseen"}}
    pair = Pair(job(**volume(projected={"sources": [*sources, unseen]})), east=[there])

    pair.do(pair.courier.take(pair.do(pair.courier.creation()), Unprivileged()))

    assert set(pair.has("Job")) == {"j"}
    assert SECRET not in json.dumps(pair.run.world.objects())


def test_a_missing_namespace_kind_or_device_class_is_named_too():
    pair = Pair(job(**CLAIMS), template("t", way()))

    def refusal():
        with pytest.raises(ValueError, match=r"^It ") as raised:
            pair.do(pair.courier.create())
        return str(raised.value)

    assert refusal() == "It has no DeviceClass gpu."
    pair.run.site("east").server.delete(pair.has("Namespace")["default"])
    assert refusal() == "It has no Namespace default."
    pair.east.serve(kinds.JOB)
    assert refusal() == "It does not serve Job.batch."


def test_a_member_that_cannot_reach_the_hub_says_so():
    pair = Pair(job())
    step = pair.do(pair.courier.creation())
    pair.hub.cut_off()

    with pytest.raises(ValueError, match=r"^It cannot read Job j in the hub"):
        pair.do(pair.courier.take(step))


def test_the_members_own_job_of_that_name_is_left_alone():
    own = job()
    del own["spec"]["managedBy"]
    pair = Pair(job(), east=[own])
    before = pair.has("Job")

    with pytest.raises(ValueError, match=r"^It has a Job j of its own\.$"):
        pair.do(pair.courier.create())
    assert pair.has("Job") == before


def test_a_claim_template_is_shared_by_copies_and_goes_with_the_last():
    pair = Pair(job(**CLAIMS), job("k", **CLAIMS), template("t", way(2)), east=[device_class()])
    first, second = pair.courier, pair.courier_of("k")

    for courier in (first, second):
        pair.do(courier.create())
    pair.do(first.delete())

    spec = pair.run.all("ResourceClaimTemplate")["t"]["spec"]
    assert pair.has("ResourceClaimTemplate")["t"]["spec"] == spec
    pair.do(second.delete())
    assert not pair.has("ResourceClaimTemplate")


def test_a_copy_whose_template_has_gone_is_not_started():
    pair = Pair(job(**CLAIMS), template("t", way()), east=[device_class()])
    pair.do(pair.courier.create())
    pair.run.site("east").server.delete(pair.has("ResourceClaimTemplate")["t"])

    with pytest.raises(ValueError, match="It has no ResourceClaimTemplate t"):
        pair.do(pair.courier.start())


def test_the_members_own_template_is_used_and_kept_if_it_asks_for_the_same():
    def given(count):
        own = template("t", way(count))
        return Pair(job(**CLAIMS), template("t", way(2)), east=[device_class(), own])

    alike, other = given(2), given(8)

    alike.do(alike.courier.create())
    alike.do(alike.courier.delete())
    assert set(alike.has("ResourceClaimTemplate")) == {"t"}
    with pytest.raises(ValueError, match="Its ResourceClaimTemplate t differs from the hub's"):
        other.do(other.courier.create())


def test_a_new_copy_does_not_run_again_what_an_earlier_one_has_finished():
    pair = Pair(job(spec={"pods": 4, "completionMode": "Indexed"}))
    done = JobStatus((Tally(active=1, succeeded=3, failed=1),), completed_indexes="0,2-3")
    pair.do(pair.courier.bring_back(CopyStatus(done)))

    pair.do(pair.courier.create())
    copy = pair.do(pair.courier.start())

    assert [name[:4] for name in pair.has("Pod")] == ["j-1-"]
    assert (copy["status"]["succeeded"], copy["status"]["failed"]) == (3, 1)


def test_the_hubs_job_keeps_to_the_api_servers_rules_whatever_its_copies_say():
    pair = Pair(job())

    def shown(tally, *conditions, **times):
        status = CopyStatus(JobStatus((tally,), conditions, **times))
        return pair.do(pair.courier.bring_back(status))

    first = shown(Tally(active=1, ready=2, succeeded=1, failed=3), started_ms=5_000_000)
    assert (first["ready"], first["succeeded"], first["failed"]) == (1, 1, 3)
    again = shown(Tally(active=1), started_ms=9_000_000)
    assert again == first | {"ready": 0}

    # As an older member says it, whose clock is behind.
    ended = shown(Tally(succeeded=2, terminating=1), JobCondition("Complete", True), completed_ms=1)
    assert list(objects.holding({"status": ended})) == ["SuccessCriteriaMet", "Complete"]
    assert ended["completionTime"] == ended["startTime"] == first["startTime"]
    assert (ended.get("active"), ended["terminating"]) == (None, 0)
    assert shown(Tally(active=1), JobCondition("Failed", True)) == ended


def test_a_job_that_names_a_third_controller_is_not_taken_from_it():
    assert not is_routed(job(spec={"managedBy": "example.com/other"}))
