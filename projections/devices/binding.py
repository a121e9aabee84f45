"""Whether the drivers of a claim's devices are ready for its pod to be bound."""

from enum import StrEnum

import msgspec

from reckon.events.devices import AllocatedDevice, ClaimSeen


class Binding(StrEnum):
    READY = "ready"
    WAITING = "waiting"
    FAILED = "failed"


class BindingProgress(msgspec.Struct, frozen=True):
    """The devices that failed or are awaited, and the first condition that makes it so."""

    state: Binding
    devices: tuple[AllocatedDevice, ...] = ()
    condition: str = ""


def binding_progress(claim: ClaimSeen) -> BindingProgress:
    """A failure outranks readiness. A claim that is not allocated is waiting."""
    if claim.allocation is None:
        return BindingProgress(Binding.WAITING)
    failed, awaited = {}, {}
    for device in claim.allocation.devices:
        true = _true_conditions(claim, device)
        if failures := [c for c in device.binding_failure_conditions if c in true]:
            failed[device] = failures[0]
        if missing := [c for c in device.binding_conditions if c not in true]:
            awaited[device] = missing[0]
    for state, found in (Binding.FAILED, failed), (Binding.WAITING, awaited):
        if found:
            return BindingProgress(state, tuple(found), next(iter(found.values())))
    return BindingProgress(Binding.READY)


def _true_conditions(claim: ClaimSeen, device: AllocatedDevice) -> set[str]:
    """A status without a share speaks for every share of the device."""
    return {
        condition
        for status in claim.conditions
        if (status.driver, status.pool, status.device)
        == (device.driver, device.pool, device.device)
        and status.share_id in ("", device.share_id)
        for condition in status.true
    }


def deadline_ms(claim: ClaimSeen, timeout_ms: int) -> int | None:
    """One for all of the claim's pods. If each had its own, they could take turns at holding on
    to a dead device for ever. None if the allocation does not say when it was made."""
    return claim.allocated_ms + timeout_ms if claim.allocated_ms else None
