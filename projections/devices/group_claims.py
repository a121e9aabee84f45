"""A pod's claim is its group's if the group lists one of the same name, from the same source."""

from msgspec.structs import replace

from reckon.events.devices import ClaimSeen, ClaimSource, PodClaim
from reckon.events.observations import GroupSeen, PodSeen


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


def is_of_group(claim: ClaimSeen) -> bool:
    return any(each.resource != "pods" for each in claim.reserved_for[:1])
