"""Placing a pod where it wastes least of the accelerators that are left.

A node's worth is how much of its accelerators it can still be expected to hand out. `outlook`
reads from the learned request mix what pods to come will want, `shelves` keep what is left of
each node's DRA devices, `takes` foresee what a pod would take of those, `worth` is the rule, and
`packer` remembers its answers for the nodes that have not changed.
"""
