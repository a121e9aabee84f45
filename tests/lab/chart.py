"""The Helm chart, as the real Helm renders it, and the accounts that it makes."""

import json
import subprocess
from functools import cache
from pathlib import Path

import yaml

from tests.lab.api import Json
from tests.lab.binaries import KUBERNETES_VERSION, helm
from tests.lab.control_plane import Lab

CHART = Path(__file__).parents[2] / "deploy" / "helm" / "reckon"
NO_CRDS = dict.fromkeys(yaml.safe_load((CHART / "values.yaml").read_text())["crds"], False)
EVERY_RIGHT = {
    "rights": dict.fromkeys(("volcanoJobPlugins", "member", "memberSecrets"), True),
    "webhooks": {"visibility": True},
}


def run_helm(verb: str, *arguments: object, profile: str, values: Json) -> str:
    given = ("--values", CHART / "profiles" / f"{profile}.yaml", "--values", "-")
    command = [helm(), verb, *arguments, CHART, *given]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr + done.stdout)
    return done.stdout


def render(profile: str, name: str = "reckon", namespace: str = "default", **values) -> list[Json]:
    text = _rendered(profile, name, namespace, json.dumps(values))
    return list(filter(None, yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))


@cache
def _rendered(profile: str, name: str, namespace: str, values: str) -> str:
    place = ("--namespace", namespace, "--kube-version", KUBERNETES_VERSION)
    return run_helm("template", *place, name, profile=profile, values=json.loads(values))


def account(lab: Lab, path: Path, profile: str, name: str = "reckon", **values) -> Path:
    """Write a kubeconfig for the scheduler's ServiceAccount, as the chart makes it in `default`."""
    for each in render(profile, name, crds=NO_CRDS, **values):
        metadata, kind = each["metadata"], each["kind"]
        wanted = metadata["name"] == name and ("Role" in kind or kind == "ServiceAccount")
        if wanted and not lab.api.find(kind, name, metadata.get("namespace", "")):
            lab.api.create(each)
    return lab.kubeconfig_of(name, path)
