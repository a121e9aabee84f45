"""The device projection: the cluster as observed, plus decisions that it has yet to confirm."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol

from reckon.events.devices import (
    ClaimGrant,
    ClaimSeen,
    ClaimSource,
    DeviceClassSeen,
    DeviceObservation,
    ExtendedRequest,
    PodClaim,
    SliceSeen,
    TaintRuleSeen,
    extended_claim_name,
)
from reckon.events.settings import Settings
from reckon.events.values import Resources
from reckon.projections.devices.binding import Binding, binding_progress, deadline_ms
from reckon.projections.devices.faults import Faulted
from reckon.projections.devices.inventory import Inventory
from reckon.projections.devices.needs import (
    IMPLICIT_PREFIX,
    Need,
    Unready,
    extended_classes,
    spec_problem,
    usable_claim,
)
from reckon.projections.devices.shuns import Shuns
from reckon.projections.devices.stir import EVERYTHING, STILL, ClaimKey, Stir


class Moment(Protocol):
    """The round in progress."""

    time_ms: int
    settings: Settings


class Devices:
    """Objects are found by name, as references to them are, and told apart by UID."""

    def __init__(self, now: Moment | None = None) -> None:
        """Without `now`, binding conditions never time out."""
        self._now = now
        self.inventory = Inventory()
        self.journal = self.inventory.journal
        self.classes: dict[str, DeviceClassSeen] = {}
        self.taint_rules: dict[str, TaintRuleSeen] = {}
        self.claims: dict[ClaimKey, ClaimSeen] = {}
        self.card_sizes: set[int] = set()  # The memory of every vGPU card that has been seen.
        self.shuns = Shuns()
        self.faulted = Faulted()
        self._served: dict[str, DeviceClassSeen] | None = None
        self.grants_by_pod: dict[str, tuple[ClaimGrant, ...]] = {}
        self._grants_by_claim: dict[str, dict[str, ClaimGrant]] = {}
        self._extended_by_pod: dict[str, set[ClaimKey]] = {}  # Those that are allocated.

    def observe(self, event: DeviceObservation) -> Stir:
        match event:
            case ClaimSeen():
                return self._replace_claim((event.namespace, event.name), event)
            case SliceSeen():
                return self.inventory.publish(event)
            case DeviceClassSeen() if self.classes.get(event.name) != event:
                self.classes[event.name] = event
            case TaintRuleSeen() if self.taint_rules.get(event.name) != event:
                self.taint_rules[event.name] = event
            case _:
                return STILL
        return self._rules_changed()

    def forget(self, last: DeviceObservation) -> Stir:
        """The object is gone. Does nothing if another has taken its name meanwhile."""
        match last:
            case ClaimSeen() if _is(self.claims.get((last.namespace, last.name)), last):
                return self._replace_claim((last.namespace, last.name), None)
            case SliceSeen():
                return self.inventory.withdraw(last)
            case DeviceClassSeen() if _is(self.classes.get(last.name), last):
                del self.classes[last.name]
            case TaintRuleSeen() if _is(self.taint_rules.get(last.name), last):
                del self.taint_rules[last.name]
            case _:
                return STILL
        return self._rules_changed()

    def hold(self, pod_uid: str, grants: tuple[ClaimGrant, ...]) -> None:
        """Take a decision's devices until `release`. A pod has one hold at a time."""
        if pod_uid in self.grants_by_pod:
            raise ValueError(f"pod {pod_uid} already holds devices")
        if grants:
            self.grants_by_pod[pod_uid] = grants
        for grant in grants:
            self.inventory.take((grant.namespace, grant.name), grant.allocation)
            if not grant.extended:
                self._grants_by_claim.setdefault(grant.uid, {})[pod_uid] = grant

    def release(self, pod_uid: str, confirmed: bool) -> Stir:
        """End a hold, if there is one. What the claims were seen to hold stays taken.

        So before a hold is `confirmed`, its allocations must have been observed.
        """
        stir = STILL
        for grant in self.grants_by_pod.pop(pod_uid, ()):
            key = grant.namespace, grant.name
            stir |= self.inventory.give_back(key, grant.allocation)
            if not grant.extended:
                holders = self._grants_by_claim[grant.uid]
                del holders[pod_uid]
                if not holders:
                    del self._grants_by_claim[grant.uid]
            if not confirmed:
                stir |= Stir(claims=(key,))
        if confirmed and self.shuns.by_extended_name:
            self.shuns.by_extended_name.pop(extended_claim_name(pod_uid), None)
        return stir

    def holders(self, claim_uid: str) -> Mapping[str, ClaimGrant]:
        """The unconfirmed grants of a claim, by pod UID."""
        return self._grants_by_claim.get(claim_uid, {})

    def lost(self, claim: ClaimSeen) -> str:
        """Whether an allocation's binding conditions have "failed" or "timed out"; or nothing."""
        state = binding_progress(claim).state
        if state is Binding.WAITING and self._now:
            last_ms = deadline_ms(claim, self._now.settings.binding_timeout_ms)
            return "timed out" if last_ms is not None and last_ms <= self._now.time_ms else ""
        return "failed" if state is Binding.FAILED else ""

    def leftovers(self, pod_uid: str) -> list[ClaimSeen]:
        """Of an unbound pod: the extended-resource claims that hold devices by no open decision."""
        keys = self._extended_by_pod.get(pod_uid)
        if not keys or pod_uid in self.grants_by_pod:
            return []
        return [self.claims[key] for key in sorted(keys)]

    def shun(self, failed: Sequence[ClaimGrant], gang: Sequence[ClaimGrant] = ()) -> None:
        """Binding conditions failed: have these claims, and their gang's, prefer other devices."""

        def exists(grant: ClaimGrant) -> bool:
            claim = self.claims.get((grant.namespace, grant.name))
            return bool(grant.extended) or (claim is not None and claim.uid == grant.uid)

        self.shuns.add(failed, list(filter(exists, gang or failed)))

    def failing_nodes(self, pod_uid: str, need: Need) -> list[str]:
        """The nodes on which binding conditions have failed most often for the pod's gang."""
        shuns = [self.shuns.by_uid.get(claim.uid) for claim in need.claims]
        if need.extended_requests:
            shuns.append(self.shuns.by_extended_name.get(extended_claim_name(pod_uid)))
        return [node for shun in shuns if shun for node in shun.worst_nodes()]

    def serves(self, resource: str) -> bool:
        return resource in self._extended_classes()

    def fullness(self, node_name: str) -> int | None:
        """How much of the node's own devices is in use, from 0 to 1000; None if it has none."""
        return self.inventory.fullness(node_name)

    def need(
        self,
        pod_uid: str,
        namespace: str,
        claims: tuple[PodClaim, ...],
        requests: Resources,
        shared: Callable[[str], bool] | None = None,
    ) -> Need | Unready | None:
        """`shared` tells whether other pods name a claim too; without it, any named claim may."""
        extended = self._extended_requests(requests)
        if isinstance(extended, Unready):
            return extended
        if not claims and not extended:
            return None
        found: dict[str, ClaimSeen] = {}
        shape: list[Hashable] = [extended]
        common: list[str] = []
        generic = True
        for reference in claims:
            if reference.source is ClaimSource.UNNEEDED or reference.claim in found:
                continue
            claim = usable_claim(reference, self.claims.get((namespace, reference.claim)), pod_uid)
            if isinstance(claim, Unready):
                return claim
            settled = claim.allocation is not None or claim.uid in self._grants_by_claim
            if not settled and (problem := spec_problem(claim.spec, self.classes)):
                return Unready(f"ResourceClaim {claim.name} {problem}.")
            sharing = shared(claim.name) if shared else reference.source is ClaimSource.NAMED
            shun = self.shuns.by_uid.get(claim.uid)
            found[claim.name] = claim
            shape.append(claim.uid if settled or sharing else (claim.spec, shun and shun.shape))
            generic &= not (settled or sharing)
            common += [claim.uid] if sharing else []
        if extended and (shun := self.shuns.by_extended_name.get(extended_claim_name(pod_uid))):
            shape.append(shun.shape)
        if not found and not extended:
            return None
        seen = tuple(found.values())
        return Need(namespace, seen, extended, tuple(shape), not common, generic, tuple(common))

    def _extended_requests(self, requests: Resources) -> tuple[ExtendedRequest, ...] | Unready:
        found: tuple[ExtendedRequest, ...] = ()
        for resource in requests:
            if "/" not in resource:
                continue
            if served_by := self._extended_classes().get(resource):
                found += (ExtendedRequest(resource, served_by.name, requests[resource]),)
            elif resource.startswith(IMPLICIT_PREFIX):
                name = resource.removeprefix(IMPLICIT_PREFIX)
                return Unready(f"It asks for {resource}, but DeviceClass {name} does not exist.")
        return found

    def _extended_classes(self) -> dict[str, DeviceClassSeen]:
        if self._served is None:
            self._served = extended_classes(self.classes)
        return self._served

    def _rules_changed(self) -> Stir:
        self._served = None
        self.inventory.new_edition()
        return EVERYTHING

    def _replace_claim(self, key: ClaimKey, new: ClaimSeen | None) -> Stir:
        old = self.claims.get(key)
        if old == new:
            return STILL
        stir = Stir(claims=(key,))
        if new is None:
            del self.claims[key]
        else:
            self.claims[key] = new
            if new.allocation:  # Before giving back, so that a device in both is never free.
                self.inventory.take(key, new.allocation)
        if old and old.allocation:
            stir |= self.inventory.give_back(key, old.allocation)
        if old and not _is(new, old):
            self.shuns.by_uid.pop(old.uid, None)
        return stir | self._index_extended(key, old, new)

    def _index_extended(self, key: ClaimKey, old: ClaimSeen | None, new: ClaimSeen | None) -> Stir:
        before, after = _served_pod(old), _served_pod(new)
        if before == after:
            return STILL
        if before:
            self._extended_by_pod[before].remove(key)
            if not self._extended_by_pod[before]:
                del self._extended_by_pod[before]
        if after:
            self._extended_by_pod.setdefault(after, set()).add(key)
        return Stir(pods=tuple(filter(None, (before, after))))


def _served_pod(claim: ClaimSeen | None) -> str:
    return claim.owner_uid if claim and claim.extended and claim.allocation else ""


def _is(known: DeviceObservation | None, other: DeviceObservation) -> bool:
    return known is not None and known.uid == other.uid
