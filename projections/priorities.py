"""PriorityClasses, for groups. A pod carries its own priority."""

from reckon.events.observations import PriorityClassSeen


class Priorities:
    def __init__(self) -> None:
        self._classes: dict[str, PriorityClassSeen] = {}

    def observe(self, seen: PriorityClassSeen) -> None:
        self._classes[seen.name] = seen

    def forget(self, seen: PriorityClassSeen) -> None:
        if self._classes.get(seen.name) == seen:
            del self._classes[seen.name]

    def may_preempt(self, name: str) -> bool:
        return name not in self._classes or self._classes[name].may_preempt

    def named(self, name: str) -> PriorityClassSeen | None:
        """No name stands for the cluster's default."""
        defaults = (each for each in self._classes.values() if each.default)
        lowest = min(defaults, key=lambda each: (each.value, each.name), default=None)
        return self._classes.get(name) if name else lowest

    def of(self, name: str) -> int:
        """A class that is missing gives the cluster's default: the lowest, if it has several."""
        if found := self._classes.get(name):
            return found.value
        return min((each.value for each in self._classes.values() if each.default), default=0)
