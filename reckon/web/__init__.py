"""The web page and its read-only JSON API.

    browser --> listener (guards, tokens) --pipe--> reader (its own process: folds the log)

Folding never shares an interpreter with the scheduler, nor an event loop with the listener.
"""
