"""Kueue's integrations that gate pods: plain pods, groups, and the objects that make them."""
