"""What Helm makes of the chart, against the code that it installs."""

import re
from itertools import product

import pytest
import yaml
from typer.main import get_command

from deploy import chart_files
from reckon.cli import app
from reckon.configuration import read_settings
from reckon.connectors import crds
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.rights import HOME, IN_THE_HUB, PURPOSES
from reckon.events.scope import Duty, Scope
from tests.lab.chart import CHART, EVERY_RIGHT, NO_CRDS, render, run_helm

pytestmark = pytest.mark.slow  # Helm is fetched.


def granted(profile, **values):
    return {
        (*right, role["metadata"].get("namespace", ""))
        for role in render(profile, namespace="home", crds=NO_CRDS, **values)
        if role["kind"].endswith("Role") and role["metadata"]["name"] == "reckon"
        for rule in role["rules"]
        for right in product(
            rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
        )
    }


def test_its_crds_and_rights_were_written_from_todays_code():
    stale = [path.name for path, text in chart_files.contents().items() if path.read_text() != text]
    assert not stale, "run `make chart`"


@pytest.mark.parametrize("profile", [each.stem for each in sorted(CHART.glob("profiles/*"))])
def test_it_lints(profile):
    assert "0 chart(s) failed" in run_helm("lint", "--strict", profile=profile, values={})


def test_it_renders_the_same_each_time():
    assert len({run_helm("template", "a", profile="kafka", values={}) for _ in range(2)}) == 1


def test_its_crds_are_those_of_install_and_a_family_can_be_left_out():
    def specs(found):
        return {
            each["metadata"]["name"]: each["spec"] for each in found if "Custom" in each["kind"]
        }

    assert specs(render("single")) == specs(crds.definitions())
    left_out = specs(render("single")).keys() - specs(render("single", crds={"kueue": False}))
    assert left_out == {name for name in specs(crds.definitions()) if ".kueue." in name}
    assert not specs(render("shadow"))


def test_it_grants_the_table_of_rights_each_where_it_is_needed():
    table = {
        (*right[:4], right.namespace.replace(HOME, "home"))
        for purpose in PURPOSES
        for right in purpose.rights
        if (right.resource, right.namespace) != ("services", "kube-system")  # It has its own.
    }
    assert granted("kafka", **EVERY_RIGHT) == table


def test_rights_follow_their_features():
    def where(resource, rights):
        return {right[4] for right in rights if right[2] == resource}

    usual = granted("single")
    assert where("secrets", usual) == {"home"}
    assert where("apiservices", usual) == set()
    assert {right[0] for right in usual if right[2] == "leases"} == {"list"}
    assert not where("leases", granted("single", allowRivals=True))
    assert not where("secrets", granted("single", webhooks={"certManager": {"enabled": True}}))


def test_the_canary_profile_is_read_as_a_scope_that_only_places(tmp_path):
    rendered = render("canary")
    [files] = [each["data"] for each in rendered if "reckon.yaml" in each.get("data", ())]
    (tmp_path / "config.yaml").write_text(files["reckon.yaml"])
    settings = read_settings([str(tmp_path / "config.yaml")])
    marked = parse_selector("reckon.dev/canary=true")
    assert settings.scope == Scope(marked, marked, (Duty.PLACE,))
    assert settings.scheduler_names == ("reckon",)
    assert {each["spec"]["group"] for each in rendered if "Custom" in each["kind"]} == {
        "reckon.dev"
    }


def test_a_shadow_may_only_list_and_watch():
    kinds = {(each.kind.group, each.kind.plural) for each in DIALECTS}
    expected = {(verb, *kind) for kind in kinds for verb in ("list", "watch")}
    assert {right[:3] for right in granted("shadow")} == expected


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicas": 2}, "needs kafka.brokers"),
        ({"shadow": True}, "turn off webhooks"),
        ({"federation": {"hubSecret": "hub"}}, "a member needs kafka.brokers"),
        ({"federation": {"members": ["east"]}}, "federation.members needs"),
        ({"federation": {"namespaces": ["a b"]}}, "namespaces"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"scope": {"nodeSelector": {"pool": "a"}}}, "pool"),
        ({"scope": {"duties": ["place"]}, "config": {"scope": {"duties": ["admit"]}}}, "not both"),
        ({"redis": {"url": "redis://:secret@redis"}}, "passwordSecret"),
        ({"redis": {"url": "redis://redis/0?password=secret"}}, "passwordSecret"),
        ({"podLabels": {"kueue.x-k8s.io/queue-name": "a"}}, "wait for Reckon"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        render("single", **values)


def test_every_alert_is_installed_and_has_its_entry_in_the_runbook():
    rendered = render("shadow", monitoring={"prometheusRule": True, "dashboard": True})
    [rules] = [each["spec"] for each in rendered if each["kind"] == "PrometheusRule"]
    assert rules == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    dashboard = {"reckon.json": (CHART / "files/dashboard.json").read_text()}
    assert dashboard in [each.get("data") for each in rendered]

    alerts = {rule["alert"] for group in rules["groups"] for rule in group["rules"]}
    runbook = (chart_files.ROOT / "docs/operating.md").read_text()
    assert set(re.findall(r"^\| `(Reckon\w+)`", runbook, re.MULTILINE)) == alerts


def test_a_replica_goes_on_answering_until_the_service_has_turned_to_another():
    def lingers(profile):
        [deployment] = (each for each in render(profile) if each["kind"] == "Deployment")
        return "lifecycle" in deployment["spec"]["template"]["spec"]["containers"][0]

    assert (lingers("kafka"), lingers("single")) == (True, False)


def of_kind(rendered, kind):
    return [each for each in rendered if each["kind"] == kind]


def test_a_member_runs_connect_with_options_that_it_has_and_the_hubs_kubeconfig():
    [deployment] = of_kind(render("member"), "Deployment")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    verb, *options = container["args"]
    given = get_command(app).commands[verb].make_context(verb, options).params

    assert (verb, given["cluster"]) == ("connect", "east")
    mounted = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
    assert str(given["hub_kubeconfig"]) == f"{mounted['hub']}/kubeconfig"
    with pytest.raises(ValueError, match="are set in the hub"):
        render("member", config={"preempt": True})


def test_the_hub_lets_each_member_get_the_jobs_of_the_federated_namespaces_and_no_more():
    federation = {"members": ["east", "west"], "namespaces": ["a", "b"]}
    rendered = render("kafka", namespace="home", crds=NO_CRDS, federation=federation)
    own = [each for each in rendered if each["metadata"]["name"].startswith("reckon-member")]

    assert {each["kind"] for each in own} == {"ServiceAccount", "Secret", "Role", "RoleBinding"}
    assert {each["metadata"]["namespace"] for each in of_kind(own, "RoleBinding")} == {"a", "b"}
    for role, binding in zip(of_kind(own, "Role"), of_kind(own, "RoleBinding"), strict=True):
        rules = (product(r["verbs"], r["apiGroups"], r["resources"]) for r in role["rules"])
        assert {right for each in rules for right in each} == {each[:3] for each in IN_THE_HUB}
        accounts = [each["name"] for each in binding["subjects"]]
        assert accounts == ["reckon-member-east", "reckon-member-west"]


def test_cert_manager_is_asked_for_the_secret_that_is_mounted_and_the_name_that_is_called():
    rendered = render("single", namespace="home", webhooks={"certManager": {"enabled": True}})
    certificates = [each["spec"] for each in of_kind(rendered, "Certificate")]
    [serving] = (each for each in certificates if not each.get("isCA"))
    [deployment] = of_kind(rendered, "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    [container] = pod["containers"]
    secrets = {each["name"]: each.get("secret", {}).get("secretName") for each in pod["volumes"]}
    mounted = {secrets[each["name"]]: each["mountPath"] for each in container["volumeMounts"]}
    assert f"--webhook-certs={mounted[serving['secretName']]}" in container["args"]

    services = {f"{each['metadata']['name']}.home.svc" for each in of_kind(rendered, "Service")}
    assert set(serving["dnsNames"]) <= services
    issuers = {each["metadata"]["name"] for each in of_kind(rendered, "Issuer")}
    assert {each["issuerRef"]["name"] for each in certificates} == issuers


def test_the_service_monitor_finds_one_service_and_its_port():
    rendered = render("kafka", monitoring={"serviceMonitor": True})
    [monitor] = (each["spec"] for each in of_kind(rendered, "ServiceMonitor"))
    wanted = monitor["selector"]["matchLabels"].items()
    services = of_kind(rendered, "Service")
    [found] = (each["spec"] for each in services if wanted <= each["metadata"]["labels"].items())
    assert monitor["endpoints"][0]["port"] in [each["name"] for each in found["ports"]]
