"""Job lifecycles: pure functions from a job's state to its next step, if it has one."""
