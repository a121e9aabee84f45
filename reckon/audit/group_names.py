"""Which of the kinds called PodGroup, or Workload, a person means."""

from reckon.connectors import kinds
from reckon.connectors.dialects.groups.names import KINDS, logged_name, split
from reckon.connectors.input_error import InputError

_GROUP_WORDS = ("podgroup", "podgroups", "pg")


def kind_meant(word: str) -> kinds.Kind | None:
    """If it names a PodGroup with its API, as `podgroups.scheduling.k8s.io` does."""
    bare, _, group = word.lower().partition(".")
    if bare in ("workload", "workloads") and group.endswith(kinds.NATIVE_WORKLOAD.group):
        raise InputError(
            f"a Workload of {kinds.NATIVE_WORKLOAD.group} is only a template, and is not in the"
            f" log; ask about its podgroups.{kinds.NATIVE_POD_GROUP.group}"
        )
    meant = (kind for kind in KINDS if bare in _GROUP_WORDS and group.endswith(kind.group))
    return next(meant, None)


def qualified(word: str, name: str) -> str:
    kind = kind_meant(word)
    return logged_name(kind, split(name)[1]) if kind else name


def spellings(kind: str, name: str) -> list[str]:
    """The names in the log that it may stand for. The first that exists is meant."""
    is_bare = kind in _GROUP_WORDS and split(name)[1] == name
    return [logged_name(each, name) for each in KINDS] if is_bare else [name]
