"""Taking and checking snapshots, and what they make possible: pruning and copying a log."""
