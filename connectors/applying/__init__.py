"""From the log to the API server: carrying out open decisions, and logging how each ended.

Every step can be repeated, because a connector may be killed between any two and its successor
starts each open decision from the beginning.
"""
