"""Volcano's Job: its defaults and rules, what the log keeps of it, and the objects made for it."""
