"""Kueue's objects, of v1beta2 and v1beta1, into the log."""
