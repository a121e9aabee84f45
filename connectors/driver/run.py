"""The driver's life: serve the kubelet, publish, and keep slices and conditions up to date."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NoReturn

from reckon.connectors.client import INVALID, NOT_FOUND, ApiError, Client, Json
from reckon.connectors.clock import Clock, WallClock
from reckon.connectors.driver.conditions import conditional_results, report_conditions
from reckon.connectors.driver.folders import Folders, occupy
from reckon.connectors.driver.inventory import InventoryFile
from reckon.connectors.driver.mirror import Mirror
from reckon.connectors.driver.plugin import Plugin
from reckon.connectors.driver.preparation import Preparation
from reckon.connectors.driver.publisher import Publisher
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import NODE, RESOURCE_CLAIM, RESOURCE_SLICE
from reckon.connectors.kubernetes import connect
from reckon.connectors.retry import persist
from reckon.connectors.translator import Translator

logger = logging.getLogger(__name__)

# Files are polled: that also sees a ConfigMap's swapped link and a file in /sys.
POLL_MS = 500
REFUSAL_DELAY_MS = 10_000
START_ATTEMPTS = 10
REGISTRATION_WAIT_SECONDS = 5


async def run(
    inventory: Path, node: str, kubeconfig: Path | None, kubelet_folder: Path, cdi_folder: Path
) -> None:
    """Serve until cancelled. Raises `InputError` or `ApiError` if the driver cannot start.

    Stopping leaves the slices and the prepared claims, so a restart disturbs no pod.
    """
    file = InventoryFile(inventory)
    folders = Folders(file.inventory.driver, kubelet_folder, cdi_folder)
    async with connect(kubeconfig) as client:
        with occupy(folders):
            await Driver(Translator(client), WallClock(), node, file, folders).serve()


class Driver:
    def __init__(
        self,
        client: Client,
        clock: Clock,
        node: str,
        file: InventoryFile,
        folders: Folders,
    ) -> None:
        self._client = client
        self._clock = clock
        self._node = node
        self._file = file
        self._preparation = Preparation(node, folders, file.inventory)
        self._plugin = Plugin(client, clock, folders, self._preparation)
        self._publisher = Publisher(client, node, file.inventory)
        self._slices = Mirror(self._publisher.own_slices)
        self._claims = Mirror(RESOURCE_CLAIM, wanted=self._has_conditions)

    async def serve(self) -> None:
        await persist(self._clock, lambda _: self._check_cluster(), START_ATTEMPTS)
        async with self._plugin.serving():
            await self._await_registration()
            await persist(self._clock, lambda _: self._publish_first(), START_ATTEMPTS)
            logger.info("serving %s on node %s", self._file.inventory.driver, self._node)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._slices.follow(self._client, self._clock))
                tasks.create_task(self._follow_claims())
                tasks.create_task(self._repeat("publish the slices", self._tend_slices))
                tasks.create_task(self._repeat("set binding conditions", self._tend_conditions))

    async def _check_cluster(self) -> None:
        if await self._client.discover(RESOURCE_SLICE) != RESOURCE_SLICE:
            raise InputError(
                "the driver needs DRA: Kubernetes 1.31 or later, with resource.k8s.io served"
            )
        try:
            await self._client.get(NODE, "", self._node)
        except ApiError as error:
            if error.status == NOT_FOUND:
                raise InputError(f"the cluster has no node {self._node}; check --node") from error
            raise

    async def _await_registration(self) -> None:
        """A pod that reaches the kubelet before the driver does waits a minute for another try."""
        try:
            await asyncio.wait_for(self._plugin.registered.wait(), REGISTRATION_WAIT_SECONDS)
        except TimeoutError:
            logger.warning("no kubelet has called yet; if one runs here, check --kubelet-dir")

    async def _publish_first(self) -> None:
        try:
            await self._publisher.publish(self._file.inventory)
        except ApiError as error:
            if error.status == INVALID:
                raise self._refused(error) from error
            raise

    async def _tend_slices(self) -> None:
        try:
            if edited := self._file.edited():
                await self._publisher.publish(edited)
                self._file.inventory = self._preparation.inventory = edited
        except InputError as error:
            logger.error("keeping the inventory as it was: %s", error)
        except ApiError as error:
            if error.status != INVALID:
                self._file.forget_edit()
                raise
            logger.error("keeping the inventory as it was: %s", self._refused(error))
        await self._publisher.repair(self._slices.objects.values())

    def _refused(self, error: ApiError) -> InputError:
        return InputError(f"{self._file.path}: the API server refuses these devices: {error}")

    async def _follow_claims(self) -> NoReturn:
        # Claims cannot be selected by node, so this costs a watch on all of them.
        while not any(device.condition_files for device in self._file.inventory.devices.values()):
            await self._clock.sleep(POLL_MS)
        await self._claims.follow(self._client, self._clock)

    def _has_conditions(self, claim: Json) -> bool:
        return bool(conditional_results(claim, self._file.inventory.driver, self._node))

    async def _tend_conditions(self) -> None:
        for claim in list(self._claims.objects.values()):
            now_ms = self._clock.now_ms()
            await report_conditions(self._client, claim, self._node, self._file.inventory, now_ms)

    async def _repeat(self, purpose: str, step: Callable[[], Awaitable[None]]) -> NoReturn:
        while True:
            await self._clock.sleep(POLL_MS)
            try:
                await persist(self._clock, lambda _: step())
            except ApiError as error:
                logger.error("cannot %s: %s", purpose, error)
                await self._clock.sleep(REFUSAL_DELAY_MS)
