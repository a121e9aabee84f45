"""Objects of every family, with a secret wherever a user might keep one, and one plain label."""

import zstandard

from reckon.connectors.jobs import names
from tests.dra import objects as dra
from tests.jobs import objects as jobs
from tests.jobs.samples import SECRET, by_kind
from tests.pod_jobs import objects as pod_jobs
from tests.quota.objects import at, ticket
from tests.scenario import gang, meta, node, pod, workload
from tests.volcano_flows import makers
from tests.volcano_jobs import jobs as volcano

PUBLIC = "plainly-public"  # Finding it shows that a search could have found the secret.
_ZSTD = b"\x28\xb5\x2f\xfd"
_CONFIG = [{"opaque": {"driver": "gpu.example.com", "parameters": {"token": SECRET}}}]


def bodies():
    queued = [
        meta(sample.job, name=f"{kind.lower()}-{index}", labels={names.QUEUE: "lq"})
        for index, ((_, kind), sample) in enumerate(by_kind().items())
    ]
    found = [
        *jobs.cluster(cpu=500),
        *(other for sample in by_kind().values() for other in sample.others),
        *queued,
        jobs.job("queued", run="1m"),
        ticket("bare", "lq"),
        pod_jobs.pod("gated"),
        pod_jobs.replicated("StatefulSet", 1),
        pod_jobs.leader_worker_set(1, 2),
        volcano.job(plugins={"env": [], "ssh": [], "svc": []}),
        makers.cron("* * * * *"),
        makers.template("step"),
        makers.flow({"step": []}),
        workload("Deployment", pod("web"), "web", replicas=1),
        *gang("train", 2),
        pod("too-large", cpu=5_000),
        dra.device_class(config=_CONFIG),
        *dra.machine("gpus", 2),
        dra.claim("own", config=_CONFIG),
        dra.template("each", config=_CONFIG),
        meta(dra.user("named", claim="own"), labels={"team": PUBLIC}),
        dra.user("generated", template="each"),
        *at("90s", node("late", labels={"rack": PUBLIC})),
    ]
    return [with_secret(body) for body in found]


def with_secret(value):
    """In every annotation map, and in every container's command, args and env."""
    if isinstance(value, list):
        return [with_secret(each) for each in value]
    if not isinstance(value, dict):
        return value
    found = {key: with_secret(each) for key, each in value.items()}
    if "metadata" in found or "containers" in found.get("spec", ()):
        notes = found.get("metadata", {}).get("annotations", {}) | {"example.com/token": SECRET}
        found["metadata"] = found.get("metadata", {}) | {"annotations": notes}
    if "containers" in found:
        private = {"command": [SECRET], "args": [f"--token={SECRET}"]}
        private["env"] = [{"name": "TOKEN", "value": SECRET}]
        found["containers"] = [each | private for each in found["containers"]]
    return found


def unpacked(stored):
    """The bytes, and all that is compressed in them. It knows nothing of the log's format."""
    found, start = [stored], -1
    while (start := stored.find(_ZSTD, start + 1)) >= 0:
        try:
            found.append(
                unpacked(zstandard.ZstdDecompressor().decompressobj().decompress(stored[start:]))
            )
        except zstandard.ZstdError:
            continue  # Four bytes that only look like the start of a frame.
    return b"".join(found)


def stream_bytes(store, *streams):
    return b"".join(unpacked(body) for name in streams for _, body in store.read(name, 0))
