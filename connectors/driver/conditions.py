"""Binding conditions: telling a scheduler that waits whether a device is ready, or has failed.

A condition is true while the file that the inventory names for it exists.
"""

import logging
import os

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.driver.allocation import Result, results_of
from reckon.connectors.driver.inventory import Inventory
from reckon.connectors.kinds import RESOURCE_CLAIM

logger = logging.getLogger(__name__)


def conditional_results(claim: Json, driver: str, node: str) -> list[Result]:
    return [r for r in results_of(claim, driver) if r.pool == node and r.binding_conditions]


async def report_conditions(
    client: Client, claim: Json, node: str, inventory: Inventory, now_ms: int
) -> None:
    """Write the claim's `status.devices` if it no longer says what the files say."""
    before = claim["status"].get("devices", [])
    statuses = {_key(status): status for status in before}
    for result in conditional_results(claim, inventory.driver, node):
        if device := inventory.devices.get(result.device):
            blank = _blank_status(result)
            status = statuses.get(_key(blank), blank)
            statuses[_key(blank)] = _updated(status, device.condition_files, now_ms)
    after = list(statuses.values())
    if after == before:
        return
    metadata = claim["metadata"]
    # The patch replaces the list, other drivers' entries too, so it holds for this version only.
    patch = {
        "metadata": {"resourceVersion": metadata["resourceVersion"]},
        "status": {"devices": after},
    }
    try:
        await client.patch(
            RESOURCE_CLAIM, metadata["namespace"], metadata["name"], patch, subresource="status"
        )
    except ApiError as error:
        if error.status not in (CONFLICT, NOT_FOUND):  # The watch is about to say what changed.
            raise
    else:
        logger.info("set the conditions of claim %s/%s", metadata["namespace"], metadata["name"])


def _updated(status: Json, files: dict[str, str], now_ms: int) -> Json:
    conditions = {found["type"]: found for found in status.get("conditions") or ()}
    for name, file in files.items():
        exists = os.path.exists(file)  # noqa: PTH110 (Path.exists raises for a closed folder)
        if conditions.get(name, {}).get("status") != str(exists):
            conditions[name] = {
                "type": name,
                "status": str(exists),
                "reason": "FileExists" if exists else "FileMissing",
                "message": f"{file} {'exists' if exists else 'does not exist'} on the node",
                "lastTransitionTime": timestamp(now_ms),
            }
    return status | {"conditions": list(conditions.values())}


def _blank_status(result: Result) -> Json:
    status = {"driver": result.driver, "pool": result.pool, "device": result.device}
    return status | {"shareID": result.share_id} if result.share_id else status


def _key(status: Json) -> tuple[str, ...]:
    return status["driver"], status["pool"], status["device"], status.get("shareID", "")
