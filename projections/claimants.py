"""The unbound pods that name each claim."""

from collections.abc import Collection

from reckon.events.observations import PodSeen
from reckon.projections.devices import ClaimKey


class Claimants:
    def __init__(self) -> None:
        self._pods: dict[ClaimKey, set[str]] = {}

    def of(self, claim: ClaimKey) -> Collection[str]:
        return self._pods.get(claim, ())

    def follow(self, uid: str, before: PodSeen | None, after: PodSeen | None) -> list[str]:
        """Returns the other pods whose claim becomes shared by this, or stops being so."""
        old, new, others = _claims(before), _claims(after), list[str]()
        for claim in old ^ new:
            pods = self._pods.setdefault(claim, set())
            pods.discard(uid)
            if len(pods) == 1:
                others += pods
            if claim in new:
                pods.add(uid)
            elif not pods:
                del self._pods[claim]
        return others


def _claims(pod: PodSeen | None) -> set[ClaimKey]:
    """The claims on which an unbound pod's placement depends."""
    if pod is None or pod.node:
        return set()
    return {(pod.namespace, claim.claim) for claim in pod.claims if claim.claim}
