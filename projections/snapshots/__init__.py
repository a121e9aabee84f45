"""The projected state as plain values, and back.

A snapshot is the live observations, and values for what the fold remembers that they do not say.
Restoring folds the observations, which rebuilds every index, and then puts the memories back.

After pruning a snapshot is the truth, so the names of these values and of their fields are part of
the log's format. To remember something more, add a field with a default to the value of its area,
a line to that module's `keep`, and one to its `restore`.
"""

from reckon.projections.snapshots.whole import KEPT, keep, restore

__all__ = ["KEPT", "keep", "restore"]
