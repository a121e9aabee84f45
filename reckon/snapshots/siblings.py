"""A pod is stored as its differences from another of its gang, which are a tenth of its fields."""

from collections.abc import Sequence

from msgspec.structs import replace

from reckon.events.avro import Codec
from reckon.events.devices import PodClaim
from reckon.events.observations import PodSeen
from reckon.events.values import Labels, Value


class Sibling(Value, frozen=True):
    like: int  # The position of a pod that comes earlier in the block.
    uid: str
    name: str
    created_ms: int
    node: str
    bound_ms: int
    claims: tuple[PodClaim, ...]
    relabelled: Labels  # Those that have another value.

    def beside(self, pod: PodSeen) -> PodSeen:
        return replace(
            pod,
            uid=self.uid,
            name=self.name,
            created_ms=self.created_ms,
            node=self.node,
            bound_ms=self.bound_ms,
            claims=self.claims,
            labels=Labels(pod.labels | self.relabelled) if self.relabelled else pod.labels,
        )


class SiblingCodec(Codec[Value]):
    """Its classes must include `Sibling`, though none goes in or comes out."""

    def encode(self, values: Sequence[Value]) -> bytes:
        stored, whole = list(values), dict[object, tuple[int, PodSeen]]()
        for position, pod in enumerate(values):
            if isinstance(pod, PodSeen):
                family = pod.controller or pod.membership
                if family in whole and (sibling := _as_sibling(pod, *whole[family])):
                    stored[position] = sibling
                else:
                    whole[family] = position, pod
        return super().encode(stored)

    def decode(self, payload: bytes, schema: bytes) -> list[Value]:
        values = super().decode(payload, schema)
        for position, value in enumerate(values):
            if isinstance(value, Sibling):
                like = values[value.like]
                assert isinstance(like, PodSeen)
                values[position] = value.beside(like)
        return values


def _as_sibling(pod: PodSeen, position: int, like: PodSeen) -> Sibling | None:
    usual = like.labels
    own = () if pod.labels == usual else pod.labels.items()
    relabelled = Labels((key, text) for key, text in own if usual.get(key, text) != text)
    sibling = Sibling(
        position, pod.uid, pod.name, pod.created_ms, pod.node, pod.bound_ms, pod.claims, relabelled
    )
    return sibling if sibling.beside(like) == pod else None
