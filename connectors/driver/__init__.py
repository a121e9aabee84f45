"""A kubelet DRA plugin for the devices that a YAML inventory describes.

It shares nothing with the scheduler but the API server: it publishes ResourceSlices, reads the
allocations that any scheduler wrote, and is called by the kubelet alone. Start at `run`.
"""
