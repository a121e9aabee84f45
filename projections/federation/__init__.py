"""One hub, and the member clusters that run its jobs and share its ledger.

A routed job is an *errand* in the hub and, once it is dispatched, a *guest* in one member. The
`roster` says who the members are, and `whole` joins them up and passes on what wakes each other.

A connector folds one cluster alone, so whatever a decision names must exist by that cluster's own
events. The rest of the federation is then simply absent.
"""
