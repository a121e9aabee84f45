"""State folded from events. Nothing but a recorded event changes it."""
