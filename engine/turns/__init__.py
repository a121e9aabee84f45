"""One workload's turn in a round: admit it, place it, make room for it, or say why not.

`pods` is the turn of a group or a lone pod. A ticket has one of two: `waiting`, until it has
quota, and then `running`, whose `usher` places its pods. What they share is in `turn`.
"""
