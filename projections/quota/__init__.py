"""One ledger for every kind of queue.

`accounts` has the arithmetic, `queues` the objects that `ledger` makes its tree from, and
`division` the shares that follow from weights. `prices` says what a pod or a claim costs.
"""
