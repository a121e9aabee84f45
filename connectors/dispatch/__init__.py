"""A hub's job as a member is to hold it, and the copy's status as the hub is to hold that.

Nothing here makes a request. The writers are in `applying/copies.py` and `applying/originals.py`.
"""
