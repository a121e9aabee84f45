"""Settings that would not be honoured: in `--config`, and in the peers' own ConfigMaps."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence

from reckon import configuration
from reckon.connectors.client import Json
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import CONFIG_MAP, DEPLOYMENT
from reckon.connectors.manifests.files import read_bytes
from reckon.connectors.webhooks.registrar import find
from reckon.doctor.findings import Finding, Verdict, Visit
from reckon.doctor.hearing import warnings_of
from reckon.events.settings import Settings

_CONFIGURED = re.compile(r"(.*/)?(vc-scheduler|kueue)([:@][^/]*)?")
_FIX = "see docs/configuration.md for what Reckon does in its place"


def of_files(paths: Sequence[str]) -> tuple[Settings, list[Finding]]:
    with warnings_of(configuration.__name__) as lines:
        settings = configuration.read_settings(paths)
    return settings, [Finding(Verdict.WARN, line, _FIX) for line in lines]


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    """A peer that has been scaled to zero counts too."""
    for deployment in (await visit.client.list(DEPLOYMENT)).items:
        namespace = deployment["metadata"]["namespace"]
        for name in _config_maps(deployment["spec"]["template"]["spec"]):
            found = await find(visit.client, CONFIG_MAP, namespace, name) or {}
            for key, text in (found.get("data") or {}).items():
                for finding in judge(f"configmap/{name} -n {namespace}, {key}", text):
                    yield finding


def judge(source: str, text: str) -> Iterator[Finding]:
    try:
        documents = list(filter(configuration.is_configuration, read_bytes(text.encode(), source)))
        with warnings_of(configuration.__name__) as lines:
            configuration.settings_of(documents, Settings())
    except InputError as error:
        yield Finding(Verdict.WARN, f"--config would refuse {error}", "mend it in Reckon's copy")
        return
    yield from (Finding(Verdict.WARN, line, _FIX) for line in lines)
    if documents:
        rest = "the rest of " if lines else ""
        yield Finding(Verdict.OK, f"{rest}{source} is honoured, if it is given with --config")


def _config_maps(pod: Json) -> list[str]:
    if not any(_CONFIGURED.fullmatch(each.get("image", "")) for each in pod["containers"]):
        return []
    return [each["configMap"]["name"] for each in pod.get("volumes", ()) if "configMap" in each]
