"""The node annotations that keep an autoscaler from scaling a node down.

Operators set the same ones, so a third annotation lists those that are ours.
"""

from collections.abc import Mapping

PINNED = "reckon.dev/pinned"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_KEYS = SCALE_DOWN_DISABLED, DO_NOT_DISRUPT
_ON = "true"  # Both autoscalers compare with exactly this.


def pinning(annotations: Mapping[str, str]) -> dict[str, str]:
    """A merge patch. A key that is there already stays as it is, whatever it says."""
    if PINNED in annotations:
        return {}
    ours = [key for key in _KEYS if key not in annotations]
    return dict.fromkeys(ours, _ON) | {PINNED: ",".join(ours)}


def unpinning(annotations: Mapping[str, str]) -> dict[str, None]:
    """A merge patch. A key of ours that somebody has since given another value is theirs."""
    if PINNED not in annotations:
        return {}
    listed = annotations[PINNED].split(",")
    ours = (key for key in _KEYS if key in listed and annotations.get(key) == _ON)
    return dict.fromkeys((*ours, PINNED))


def is_kept(annotations: Mapping[str, str]) -> bool:
    """Whether an autoscaler has been told, by anybody, to keep the node."""
    return any(annotations.get(key) == _ON for key in _KEYS)
