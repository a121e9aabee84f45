"""`make chart`: write the chart's CRDs and rights from the code, which is their one source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from reckon.connectors import crds
from reckon.connectors.client import Json
from reckon.connectors.rights import HOME, IN_THE_HUB, PURPOSES, Needed, Purpose, Right

ROOT = Path(__file__).parents[1]
FILES = ROOT / "deploy" / "helm" / "reckon" / "files"
HEADER = "# Written by `make chart`. Do not edit.\n"

# The switch in templates/rbac.yaml that a purpose follows. All others are always granted.
SWITCHES = {
    "run the plugins svc, ssh and ray": "volcanoJobPlugins",
    "hold jobs and pods for quota": "kueueJobs",
    "be a federation's member": "member",
    "see that a member has a job's Secrets and ConfigMaps": "memberSecrets",
    "notice an autoscaler": "autoscalers",
    "keep out of a live rival's way": "rivals",
    "elect the writer of a log on Kafka": "kafka",
    "serve --webhooks": "webhooks",
    "check tokens for --listen": "web",
    "serve --visibility": "visibility",
}


def contents() -> dict[Path, str]:
    families = defaultdict(list)
    for definition in crds.definitions():
        families[_family(definition["spec"]["group"])].append(definition)
    documents = {f"crds/{name}.yaml": {"definitions": each} for name, each in families.items()}
    documents["rights.yaml"] = _rights()
    return {
        FILES / name: HEADER + yaml.safe_dump(each, default_flow_style=None, sort_keys=False)
        for name, each in documents.items()
    }


def _family(group: str) -> str:
    """The key under `crds` in the values."""
    if group.endswith(".volcano.sh"):
        return "volcano"
    return {"scheduling.x-k8s.io": "coscheduling"}.get(group, group.partition(".")[0])


def _rights() -> Json:
    grants: dict[tuple[str, str], list[Right]] = defaultdict(list)
    for purpose in PURPOSES:
        for right in purpose.rights:
            scope = "home" if right.namespace == HOME else right.namespace or "cluster"
            for switch in _switches(purpose, right):
                grants[switch, scope].append(right)
    driver = yaml.safe_load((ROOT / "examples" / "driver" / "rights.yaml").read_text())
    return {
        "scheduler": [
            {"when": switch, "scope": scope, "rules": _rules(rights)}
            for (switch, scope), rights in grants.items()
        ],
        "driver": driver["rules"],
        "members": _rules(IN_THE_HUB),
        "uninstall": _rules(_withdrawal()),
    }


def _switches(purpose: Purpose, right: Right) -> list[str]:
    optional = purpose.needed in (Needed.WITH_A_FLAG, Needed.FOR_KAFKA)
    switch = SWITCHES[purpose.text] if optional else SWITCHES.get(purpose.text, "scheduling")
    if (switch, right.resource) == ("visibility", "services"):
        return []  # They stand in for a Service, and the chart has one.
    if (switch, right.resource) == ("webhooks", "secrets"):
        return ["ownCertificate"]
    observes = right.verb in ("list", "watch") and switch != "rivals"
    return [switch, "shadow"] if observes else [switch]


def _withdrawal() -> Iterator[Right]:
    """For `install --remove-webhooks`: the objects that `run` registers, and no others."""
    for purpose in PURPOSES:
        if SWITCHES.get(purpose.text) in ("webhooks", "visibility"):
            for right in purpose.rights:
                if right.verb == "patch" and right.resource != "secrets":
                    undo = "patch" if right.resource == "customresourcedefinitions" else "delete"
                    yield from (right._replace(verb=verb) for verb in ("get", undo))


def _rules(rights: Iterable[Right]) -> list[Json]:
    verbs: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for right in rights:
        verbs[right.group, right.name, right.resource].add(right.verb)
    resources = defaultdict(list)
    for (group, name, resource), allowed in sorted(verbs.items()):
        resources[group, name, tuple(sorted(allowed))].append(resource)
    return [
        {"apiGroups": [group], "resources": alike, "verbs": list(allowed)}
        | ({"resourceNames": [name]} if name else {})
        for (group, name, allowed), alike in resources.items()
    ]


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text)
