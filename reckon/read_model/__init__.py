"""The state after the latest round, as rows in Redis, so that readers need not fold the log.

The leader has a child process follow the log and write it. It is never the truth: a reader checks
it against the log, and folds the log whenever there is any doubt.
"""
