"""Whom a change to devices may have helped."""

import msgspec

ClaimKey = tuple[str, str]
"""A claim's namespace and name."""


class Stir(msgspec.Struct, frozen=True):
    """Claims whose pods deserve another look, nodes that gained room, or else `everything`.

    `pods` are the UIDs of those whose extended-resource claim has changed.
    """

    claims: tuple[ClaimKey, ...] = ()
    nodes: tuple[str, ...] = ()
    everything: bool = False
    pods: tuple[str, ...] = ()

    def __or__(self, other: "Stir") -> "Stir":
        if other is STILL or self is STILL:
            return other if self is STILL else self
        return Stir(
            tuple(dict.fromkeys(self.claims + other.claims)),
            tuple(dict.fromkeys(self.nodes + other.nodes)),
            self.everything or other.everything,
            tuple(dict.fromkeys(self.pods + other.pods)),
        )


STILL = Stir()
EVERYTHING = Stir(everything=True)
