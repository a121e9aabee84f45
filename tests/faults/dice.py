"""The kinds of fault, and the one source of chance in a run."""

import random
from collections import Counter
from enum import Enum, IntEnum, auto


class Fault(IntEnum):
    CRASH = auto()
    STOP = auto()  # SIGTERM.
    PAUSE = auto()
    CLOCK_FORWARD = auto()
    CLOCK_BACK = auto()
    APPEND_LOST = auto()
    APPEND_UNANSWERED = auto()  # It landed.
    APPEND_LATE = auto()
    APPEND_DOUBLED = auto()
    LOG_UNREADABLE = auto()
    LOG_PRUNED = auto()
    REQUEST_SLOW = auto()
    REQUEST_LOST = auto()
    WRITE_UNANSWERED = auto()
    WRITE_LATE = auto()
    WRITE_DOUBLED = auto()
    WRITE_REFUSED = auto()
    WATCH_LATE = auto()
    WATCH_REPEATED = auto()
    WATCH_CUT = auto()
    RELIST = auto()
    NODE_LOST = auto()
    DEVICES_LOST = auto()
    POD_LOST = auto()


class Moment(Enum):
    """What faults are meant to bring about. They are counted too, to show that they do."""

    TAKE_OVER = auto()
    RECOVERY_FROM_SNAPSHOT = auto()
    WRITE_OF_THE_DEAD = auto()
    WRITE_OF_THE_DEPOSED = auto()  # Held up by a pause, during which another replica won.
    RECORD_FENCED = auto()
    LOSS_IN_MID_GANG = auto()
    PLACEMENT_UNDONE = auto()
    EVICTION = auto()
    APART = auto()


# The chance at each opportunity, and the most in a run.
ODDS = {
    Fault.CRASH: (0.004, 2),
    Fault.STOP: (0.002, 1),
    Fault.PAUSE: (0.004, 2),
    Fault.CLOCK_FORWARD: (0.003, 1),
    Fault.CLOCK_BACK: (0.003, 1),
    Fault.APPEND_LOST: (0.004, 1),
    Fault.APPEND_UNANSWERED: (0.004, 1),
    Fault.APPEND_LATE: (0.004, 1),
    Fault.APPEND_DOUBLED: (0.03, 10),
    Fault.LOG_UNREADABLE: (0.001, 1),
    Fault.LOG_PRUNED: (0.15, 1),
    Fault.REQUEST_SLOW: (0.1, 40),
    Fault.REQUEST_LOST: (0.04, 20),
    Fault.WRITE_UNANSWERED: (0.06, 20),
    Fault.WRITE_LATE: (0.08, 20),
    Fault.WRITE_DOUBLED: (0.05, 20),
    Fault.WRITE_REFUSED: (0.04, 6),
    Fault.WATCH_LATE: (0.04, 20),
    Fault.WATCH_REPEATED: (0.03, 10),
    Fault.WATCH_CUT: (0.02, 10),
    Fault.RELIST: (0.015, 4),
    Fault.NODE_LOST: (0.04, 2),
    Fault.DEVICES_LOST: (0.04, 2),
    Fault.POD_LOST: (0.04, 2),
}
# A new term costs as much as a whole workload.
ENDING_A_TERM = (Fault.CRASH, Fault.STOP, Fault.PAUSE, Fault.LOG_UNREADABLE)
ENDING_A_TERM += (Fault.APPEND_LOST, Fault.APPEND_UNANSWERED, Fault.APPEND_LATE)


class Dice(random.Random):
    """Each run has only some kinds of fault, since all at once would crowd each other out."""

    def __init__(self, seed, favoured=()):
        super().__init__(f"faults {seed}")
        self.fired = Counter()
        self._terms_to_end = self.choice([1, 1, 2, 2, 4])
        factors = {fault: self.choice([0, 0, 1, 1, 3]) for fault in Fault}
        factors |= dict.fromkeys(favoured, 4)
        self._chances = {fault: ODDS[fault][0] * n for fault, n in factors.items() if n}

    def strikes(self, fault, weight=1):
        """The caller must then bring it about."""
        if fault not in self._chances or self.random() >= self._chances[fault] * weight:
            return False
        self.fired[fault] += 1
        if self.fired[fault] == ODDS[fault][1]:
            del self._chances[fault]
        if sum(self.fired[each] for each in ENDING_A_TERM) == self._terms_to_end:
            self._chances = {f: n for f, n in self._chances.items() if f not in ENDING_A_TERM}
        return True

    def which(self, *faults):
        return next((fault for fault in faults if self.strikes(fault)), None)

    def span_ms(self, longest_ms):
        """Each order of magnitude is as likely as the next."""
        return self.randint(1, max(1, longest_ms >> self.randrange(12)))

    def heal(self):
        self._chances = {}
