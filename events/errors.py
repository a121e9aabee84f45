"""What can go wrong with a log. Each message names the cause and, where there is one, the place."""


class LogError(Exception):
    """The log cannot be read or written."""


class NotALog(LogError):
    """The location holds no log, or none that this version can read."""


class NoLog(NotALog):
    """Nothing is at the location yet, so a writer would create a log there."""


class Unavailable(LogError):
    """The log's server does not answer for now."""


class Denied(LogError):
    """The log's server does not allow this account to do that."""


class Damaged(LogError):
    """What is stored is not what was written."""


class Pruned(LogError):
    """What a reader had yet to read has been pruned meanwhile."""


class Fenced(LogError):
    """Another writer has claimed the stream."""
