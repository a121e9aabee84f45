"""The upstream CRDs accept every status that we write, and keep all of it, in both versions."""

import asyncio

import pytest

from reckon.connectors import kinds, kubernetes
from reckon.connectors.clock import WallClock
from reckon.connectors.manifests import read_documents
from tests.applying.rig import WATCHED, connected
from tests.applying.stories import STORIES, objects


@pytest.mark.parametrize("api_version", [kinds.KUEUE, kinds.OLDER_KUEUE])
def test_the_upstream_crds_keep_what_is_written(lab, api, shared, api_version):
    files = [f for k in WATCHED for f in shared.glob(f"crds/*/{k.group}_{k.plural}.yaml")]
    for document in read_documents([str(file) for file in files]):
        spec = document.body["spec"]
        # Without Kueue's conversion webhook, only the stored version keeps all its fields.
        served = [v for v in spec["versions"] if f"{spec['group']}/{v['name']}" == api_version]
        versions = [version | {"storage": True} for version in served or spec["versions"]]
        api.create(document.body | {"spec": spec | {"versions": versions}})
    api.create_all(objects(api_version))

    async def play():
        async with (
            kubernetes.connect(lab.kubeconfig) as client,
            connected(client, WallClock()) as rig,
        ):
            assert rig.mirror.served(kinds.WORKLOAD).api_version == api_version
            for story in STORIES:
                await story(rig)

    asyncio.run(play())
