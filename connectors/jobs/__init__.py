"""Kueue's job framework, as pure functions on JSON. Start at `adapter.py`."""
