"""A changed past: fork a log, and play what came after on the simulated cluster.

`fork` finds the moment and reads on from it. `script` and `lives` tell what users and nodes did
from what followed from the scheduler's decisions, and `changes` edits that. `director`, `casting`
and `operators` play it. `outcome` measures a log, and `report` sets the runs side by side.
"""
