"""`run --listen` with tokens, which the real API server reviews."""

import asyncio
import json

import pytest
from playwright.sync_api import expect

from reckon.connectors.kubernetes import connect
from reckon.web.messages import Refusal
from reckon.web.tenants import TRUSTED_SECONDS, Tenants
from tests.lab import objects
from tests.lab.waiting import eventually
from tests.scenario import meta
from tests.web.browser import chromium, tab
from tests.web.logs import OURS, THEIRS
from tests.web.served import Page

RBAC = "rbac.authorization.k8s.io/v1"
ROUTES = ("log", "objects/pods", "map", "timeline", "search", "why", "history")


def account(api, name, namespace=None):
    """The token of a new account, which may list the pods of `namespace`."""
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
    if namespace:
        header = {"apiVersion": RBAC, "metadata": {"name": name, "namespace": namespace}}
        rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}
        subject = {"kind": "ServiceAccount", "namespace": "default", "name": name}
        binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [subject]}
        api.create(header | {"kind": "Role", "rules": [rule]})
        api.create(header | {"kind": "RoleBinding"} | binding)
    request = api.path("ServiceAccount", "default", name, "token")
    return api.request("POST", request, {"spec": {}})["status"]["token"]


def test_a_tenant_sees_its_own_namespace(lab, api, uninstalled):
    api.create_all([objects.namespace(OURS), objects.namespace(THEIRS), objects.node("gpu-0")])
    api.create(meta(objects.pod("apple"), namespace=OURS))
    api.create(meta(objects.pod("granite"), namespace=THEIRS))
    tenant, stranger = account(api, "tenant", OURS), account(api, "stranger")
    admin = json.loads(lab.kubeconfig.read_text())["users"][0]["user"]["token"]
    run = uninstalled.start(flags=("--listen", "127.0.0.1:0", "--require-token"))
    served = Page(run.log.read_text())

    eventually(lambda: served.get("objects/pods", admin, where="node=gpu-0")["total"] == 2)
    for route in ROUTES:
        assert [served.ask(route, token).status for token in (None, "forged")] == [401, 401]
        assert served.ask(route, stranger).status == 403
    assert [pod["name"] for pod in served.get("objects/pods", tenant)["items"]] == ["apple"]
    assert served.ask("why", tenant, object="pod/granite", namespace=THEIRS).status == 400
    assert "granite" in served.ask("history", admin, object="node/gpu-0").text
    assert "granite" not in served.ask("history", tenant, object="node/gpu-0").text

    with chromium() as browser, tab(browser) as page:
        page.goto(f"{served.url}#object=node/gpu-0")
        for token, outcome in (("forged", "does not accept"), (tenant, f"{OURS}/apple")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("body")).to_contain_text(outcome)
        assert "granite" not in page.content()
    assert tenant not in run.log.read_text()


def test_a_verdict_is_trusted_only_briefly(lab, api, tmp_path):
    token, seconds = f"Bearer {account(api, 'leaver', 'default')}", [0]
    powerless = {"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "powerless"}}
    powerless = lab.kubeconfig_for(powerless, tmp_path / "kubeconfig")

    async def namespaces():
        return ["default", "kube-system"]

    async def story():
        async with connect(lab.kubeconfig) as client:
            tenants = Tenants(client, namespaces, now=lambda: seconds[0])
            assert (await tenants.viewer(token)).namespaces == {"default"}
            api.delete("RoleBinding", "leaver")
            assert (await tenants.viewer(token)).namespaces == {"default"}
            with pytest.raises(Refusal, match="may not list pods"):
                await asyncio.wait_for(until_refused(tenants), 60)
        async with connect(powerless) as client:
            with pytest.raises(Refusal, match="refuses to create tokenreviews"):
                await Tenants(client, namespaces).viewer(token)

    async def until_refused(tenants):
        while await tenants.viewer(token):  # The API server learns of the deletion by a watch.
            seconds[0] += TRUSTED_SECONDS
            await asyncio.sleep(0.01)

    asyncio.run(story())
