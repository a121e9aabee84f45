"""Picking the one process that writes. That is for progress: safety comes from the log."""
