"""What a Volcano Job needs besides pods: claims, its plugins' objects, and its group.

Only the group is watched. The rest is looked up by name when it is needed, so that Reckon never
lists anybody's Secrets. An object that is not the job's own is never changed or deleted.
"""

from collections.abc import Sequence

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.client import NOT_FOUND, ApiError, Json
from reckon.connectors.dialects.status import difference
from reckon.connectors.dialects.volcano_jobs.groups import FROM_JOB, group_for
from reckon.connectors.dialects.volcano_jobs.owned import is_owned, owned
from reckon.connectors.dialects.volcano_jobs.plugins import plugins_of
from reckon.connectors.dialects.volcano_jobs.plugins.plugin import Fixture
from reckon.connectors.dialects.volcano_jobs.plugins.ssh import key_files
from reckon.connectors.dialects.volcano_jobs.pods import claim_name
from reckon.connectors.dialects.volcano_jobs.spec import Job, Volume, defaulted
from reckon.connectors.dialects.wire import read
from reckon.connectors.dispatch.routing import is_copy
from reckon.connectors.kinds import POD_GROUP, VOLCANO_JOB, VOLUME_CLAIM, Kind
from reckon.events.values import Ref


class Obstacle(ValueError):
    """Its words are ours, and fit for the log."""


class Equipment:
    def __init__(self, gateway: Gateway, obj: Json) -> None:
        self._gateway = gateway
        self._client = gateway.client
        self._volumes: list[Json] = obj["spec"].get("volumes") or []
        self._job = read(defaulted(obj), Job)
        self._is_copy = is_copy(obj)
        self._namespace, self._uid = self._job.metadata.namespace, self._job.metadata.uid

    async def provide(self, ranking: Sequence[str]) -> None:
        """The group is last, since pods follow from it."""
        for volume in self._job.spec.volumes:
            await self._provide_claim(volume)
        await self._name_claims()
        for fixture in self._fixtures():
            await self._provide_fixture(fixture)
        if not self._is_copy:  # Whose pods run on the ticket that the hub has given it.
            await self._provide_group(group_for(self._job, ranking))

    async def remove(self, group: Ref | None) -> None:
        """Claims stay for as long as the job does."""
        for kind, body, _ in self._fixtures():
            found = await self._find(kind, name := body["metadata"]["name"])
            if found and is_owned(found, self._uid):
                try:
                    await self._client.delete(kind, self._namespace, name, found["metadata"]["uid"])
                except ApiError as error:
                    if error.status != NOT_FOUND:
                        raise
        if group:
            await self._gateway.delete(POD_GROUP, group)

    def _fixtures(self) -> list[Fixture]:
        return [fixture for plugin in plugins_of(self._job) for fixture in plugin.fixtures()]

    async def _provide_claim(self, volume: Volume) -> None:
        if await self._find(VOLUME_CLAIM, name := claim_name(self._job, volume)):
            return
        if volume.volume_claim is None:
            raise Obstacle(f"there is no PersistentVolumeClaim {name}")
        claim = owned(self._job, VOLUME_CLAIM, name, spec=volume.volume_claim)
        await self._client.create(VOLUME_CLAIM, self._namespace, claim)

    async def _name_claims(self) -> None:
        """Users look in the job's spec for the names that were made up."""
        pairs = zip(self._volumes, self._job.spec.volumes, strict=True)
        named = [raw | {"volumeClaimName": claim_name(self._job, each)} for raw, each in pairs]
        if named != self._volumes:
            ref = Ref(self._uid, self._namespace, self._job.name)
            await self._gateway.update(VOLCANO_JOB, ref, {"spec": {"volumes": named}})

    async def _provide_fixture(self, fixture: Fixture) -> None:
        kind, body, needs_keys = fixture
        found = await self._find(kind, name := body["metadata"]["name"])
        if found is None:
            if needs_keys:
                body["data"] |= key_files(await self._gateway.new_keys())
            await self._client.create(kind, self._namespace, body)
        elif "deletionTimestamp" in found["metadata"]:
            raise Obstacle(f"an earlier {kind.name} {name} is still being deleted")
        elif not is_owned(found, self._uid):
            # A Service or a policy that the user has made will do, but not one that is about to go.
            owners = found["metadata"].get("ownerReferences", ())
            if "data" in body or any(o["apiVersion"] == VOLCANO_JOB.api_version for o in owners):
                raise Obstacle(f"there is already a {kind.name} {name}, which is not this job's")
        elif not body.get("data", {}).items() <= found.get("data", {}).items():
            held = {field: found["metadata"][field] for field in ("uid", "resourceVersion")}
            patch = {"metadata": held, "data": body["data"]}
            await self._client.patch(kind, self._namespace, name, patch)

    async def _provide_group(self, group: Json) -> None:
        found = await self._find(POD_GROUP, name := self._job.group_name)
        if found is None:
            await self._gateway.create(POD_GROUP, self._namespace, group)
            return
        self._gateway.mirror.answered(POD_GROUP, found)
        ours = {name: value for name, value in found.get("spec", {}).items() if name in FROM_JOB}
        if patch := difference(ours, group["spec"]):
            ref = Ref(found["metadata"]["uid"], self._namespace, name)
            await self._gateway.update(POD_GROUP, ref, {"spec": patch})

    async def _find(self, kind: Kind, name: str) -> Json | None:
        return await self._gateway.find(kind, self._namespace, name)
