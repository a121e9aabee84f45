"""The one eviction planner.

`victims` lists what could be taken from a workload, and a `clearing` lifts victims off the real
state. A *rule* says in which order they may be taken: `by_share` for share queues, `by_quota` and
`by_fairness` for quota queues, and `by_waiting` for a reservation, which evicts nobody. The
`planner` takes them until a goal is met and spares all that it can; `claim` makes that decisions.
When the victims have gone, the hold is `due`.
"""
