"""A pod's claim is its group's if the group lists one of the same name, from the same source."""

from msgspec.structs import replace

from reckon.events.devices import ClaimSeen, ClaimSource, Consumer, PodClaim
from reckon.events.observations import GroupSeen, PodSeen
from reckon.projections.devices.needs import Need


def shared_with(group: GroupSeen | None, pod: PodSeen) -> list[str]:
    """The names of the ResourceClaims that are reserved for the group, and not for this pod."""
    return [each.claim for each in pod.claims if each.claim and group and each in group.claims]


def claims_within(group: GroupSeen | None, pod: PodSeen) -> tuple[PodClaim, ...]:
    """One that was made for its group is not the pod's own, so it counts as named."""
    if group is None or not group.claims:
        return pod.claims
    return tuple(
        replace(each, source=ClaimSource.NAMED) if each.claim and each in group.claims else each
        for each in pod.claims
    )


def for_group(need: Need, group: GroupSeen, pod: PodSeen) -> Need:
    """With its group's claims as they will be reserved, since any number of pods may use those."""
    names, holder = shared_with(group, pod), (Consumer(group.uid, group.name, "podgroups"),)
    claims = (replace(c, reserved_for=holder) if c.name in names else c for c in need.claims)
    return replace(need, claims=tuple(claims))


def is_of_group(claim: ClaimSeen) -> bool:
    return any(each.resource != "pods" for each in claim.reserved_for[:1])
