"""Preparing and unpreparing claims: who holds which device, and their CDI files.

Nothing here awaits, so no two calls interleave. The checkpoint is written before a CDI file
and after its removal, so wherever the process dies, a device within a container's reach is held.
"""

import logging
from pathlib import Path

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.driver.allocation import Result, results_of
from reckon.connectors.driver.cdi import cdi_spec
from reckon.connectors.driver.checkpoint import PreparedClaim, load_checkpoint, save_checkpoint
from reckon.connectors.driver.folders import Folders, write_atomically
from reckon.connectors.driver.inventory import Inventory

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """Why a claim cannot be prepared."""


class Preparation:
    def __init__(self, node: str, folders: Folders, inventory: Inventory) -> None:
        self.inventory = inventory
        self._node = node
        self._folders = folders
        self._claims = load_checkpoint(folders.checkpoint)

    def prepare(self, uid: str, claim: Json) -> PreparedClaim:
        """Prepare the claim that the kubelet knows by `uid`. A repeat gets the same answer."""
        if claim["metadata"]["uid"] != uid:
            raise Refusal(f"it was replaced: its UID is {claim['metadata']['uid']}, not {uid}")
        results = results_of(claim, self._folders.driver)
        if not results:
            raise Refusal(f"it has no allocated device of {self._folders.driver}")
        prepared = self._claims.get(uid)
        if prepared is None or prepared.results != results:
            for result in results:
                self._check(uid, result)
            prepared = PreparedClaim(
                namespace=claim["metadata"]["namespace"],
                name=claim["metadata"]["name"],
                results=results,
                cdi_spec=cdi_spec(claim, results, self.inventory.devices),
            )
            self._record(self._claims | {uid: prepared})
            logger.info("prepared %s", _summary(prepared))
        write_atomically(self._cdi_file(uid), msgspec.json.encode(prepared.cdi_spec))
        return prepared

    def unprepare(self, uid: str) -> None:
        """Needs no API server: by now the claim may be gone."""
        if prepared := self._claims.get(uid):
            self._cdi_file(uid).unlink(missing_ok=True)
            self._record({other: kept for other, kept in self._claims.items() if other != uid})
            logger.info("unprepared %s", _summary(prepared))

    def _check(self, uid: str, result: Result) -> None:
        if result.pool != self._node:
            raise Refusal(f"device {result.device} is in pool {result.pool}, not on this node")
        if result.device not in self.inventory.devices:
            raise Refusal(f"device {result.device} is not in this node's inventory")
        for holder_uid, holder in self._claims.items():
            if holder_uid != uid and any(map(result.excludes, holder.results)):
                raise Refusal(
                    f"device {result.device} is held by claim {holder.namespace}/{holder.name}"
                )

    def _record(self, claims: dict[str, PreparedClaim]) -> None:
        save_checkpoint(self._folders.checkpoint, claims)
        self._claims = claims

    def _cdi_file(self, uid: str) -> Path:
        return self._folders.cdi / f"k8s.{self._folders.driver}-claim_{uid}.json"


def _summary(claim: PreparedClaim) -> str:
    devices = ", ".join(result.device for result in claim.results)
    return f"claim {claim.namespace}/{claim.name}: {devices}"
