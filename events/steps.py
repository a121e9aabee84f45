"""What the decisions of every job lifecycle have in common."""

from reckon.events.values import Value


class Step(Value, frozen=True):
    """One move of a lifecycle. A subject has one step open at a time."""

    cluster: str
    subject: str  # The job's UID or, for what has none, a key that is derived from its name.
