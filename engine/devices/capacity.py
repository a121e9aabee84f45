"""What a request takes of a device's capacities."""

from reckon.events.devices import Alternative, Amount, Capacity, Device, qualified, to_nanos


def asked_of(device: Device, alternative: Alternative) -> tuple[Amount, ...]:
    """A percentage is rounded down to a whole unit."""
    if not alternative.percentages:
        return alternative.capacities
    sizes = {capacity.name: int(capacity.value) for capacity in device.capacities}
    parts = (
        Amount(a.name, str(sizes[a.name] * int(a.value) // 100)) for a in alternative.percentages
    )
    return (*alternative.capacities, *parts)


def charges(driver: str, device: Device, asked: tuple[Amount, ...]) -> dict[str, int] | str:
    """Billionths of each capacity, or why it can never be provided, to follow "devices".

    A device that is not shareable is taken whole, so there a request is only a minimum.
    """
    if not asked and not device.shareable:
        return {}
    wanted = {qualified(driver, amount.name): amount for amount in asked}
    charged = {}
    for capacity in device.capacities:
        amount = wanted.pop(qualified(driver, capacity.name), None)
        nanos = to_nanos(amount.value) if amount else None
        charge = _rounded(capacity, nanos) if device.shareable else nanos or 0
        if charge is None:
            return f"whose request policy does not allow that much {capacity.name}"
        if charge > to_nanos(capacity.value):
            return f"unable to provide that much {capacity.name}"
        charged[capacity.name] = charge
    if wanted:
        return f"without a capacity named {next(iter(wanted.values())).name}"
    return charged if device.shareable else {}


def _rounded(capacity: Capacity, asked: int | None) -> int | None:
    policy = capacity.policy
    if asked is None:
        return to_nanos(policy.default if policy and policy.default else capacity.value)
    if policy is None:
        return asked
    if policy.valid_values:
        return next((valid for valid in map(to_nanos, policy.valid_values) if valid >= asked), None)
    least, step = to_nanos(policy.minimum or "0"), to_nanos(policy.step or "0")
    above = max(0, asked - least)
    charge = least + (-(-above // step) * step if step else above)
    return None if policy.maximum and charge > to_nanos(policy.maximum) else charge
