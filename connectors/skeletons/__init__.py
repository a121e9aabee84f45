"""The inverse of the dialects: from an event, a manifest that normalizes back to that event.

The log holds only what scheduling needs, so a skeleton has no image, command or environment of its
own. It is for the simulated cluster.
"""
