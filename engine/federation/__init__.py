"""Choosing a member for a hub's job, and deciding when it leaves one.

The job's `turn` is taken in the hub's lanes. It goes through the `members` that are open to it, and
in each asks the proposer that a local ticket would use, or `by_share`. `recalls` end a stay. The
steps in between are lifecycles: `copies` in the member, and `errands` in the hub.
"""
