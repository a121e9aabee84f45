"""What would let a waiting workload run, found by trying changes on a copy. Start at `search`."""
