"""The scripts of a hub and its members, which are written and played together.

A hub's job has its pods in whichever members it was sent to, and a replay may send it to others.
So what the record shows of its pods is gathered from all clusters, and holds in any.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from reckon.events.decisions import Recalled
from reckon.events.federation import CopyStarted, Recall
from reckon.events.jobs import JobSeen
from reckon.whatif.fork import Fork, Frame
from reckon.whatif.lives import Life
from reckon.whatif.script import Script, ScriptWriter, Sent


@dataclass
class Troupe:
    """For a cluster that is in no federation, it has just the one script."""

    fork: Fork
    scripts: dict[str, Script]
    # When each member's connector went away (False) or came (True). It is there unless told.
    presence: dict[str, list[tuple[int, bool]]] = field(default_factory=dict)
    # By member, namespace and name: until when it turned a job down. None is for ever.
    refusals: dict[tuple[str, str, str], int | None] = field(default_factory=dict)
    lost: frozenset[str] = frozenset()

    @property
    def main(self) -> Script:
        return self.scripts[self.fork.cluster]

    @property
    def members(self) -> dict[str, Script]:
        return {name: each for name, each in self.scripts.items() if each is not self.main}


def write_scripts(fork: Fork, rounds: Iterable[dict[str, Frame]]) -> Troupe:
    writers = {fork.cluster: ScriptWriter(fork)}
    for name in fork.members:
        writers[name] = ScriptWriter(fork.of_member(name), writers[fork.cluster].script)
    troupe = Troupe(fork, {name: each.script for name, each in writers.items()})
    unheard = {name for name, objects in fork.members.items() if objects is None}
    troupe.presence = {name: [(fork.time_ms, False)] for name in (*unheard, *fork.silent)}
    silent, silence_ms = set(fork.silent), fork.settings.silence_ms
    for frames in rounds:
        round = frames[fork.cluster].round
        silence_ms = round.settings.silence_ms if round.settings else silence_ms
        for name, frame in frames.items():
            writers[name].read(frame)
            _note_refusals(troupe, name, frame)
        for name in fork.members:
            joins = name in unheard and bool(frames[name].observations)
            if name in round.silent and name not in silent:
                troupe.presence.setdefault(name, []).append((round.time_ms - silence_ms, False))
            elif joins or (name in silent and name not in round.silent):
                troupe.presence.setdefault(name, []).append((round.time_ms, True))
            unheard -= {name} if joins else set()
        silent = set(round.silent)
    troupe.main.sent.update(_last_copies(troupe))
    standing = (seen for each in troupe.members.values() for seen in each.standing.values())
    copies = (seen.copy for seen in standing if isinstance(seen, JobSeen) and seen.copy)
    troupe.main.progress = {e.origin: e.status for e in sorted(copies, key=lambda e: e.attempt)}
    return troupe


def _note_refusals(troupe: Troupe, member: str, frame: Frame) -> None:
    for each in frame.decisions:
        if isinstance(each, Recalled) and each.cause is Recall.REFUSED:
            troupe.refusals[member, each.origin.ref.namespace, each.origin.ref.name] = None
        elif isinstance(each, CopyStarted):
            key = member, each.copy.ref.namespace, each.copy.ref.name
            if key in troupe.refusals and troupe.refusals[key] is None:
                troupe.refusals[key] = frame.round.time_ms


def _last_copies(troupe: Troupe) -> Iterator[tuple[str, Sent]]:
    """Of each batch Job, in the order of its attempts, so that the last one counts."""
    copies: list[tuple[int, str, Sent]] = []
    for script in troupe.members.values():
        lives: dict[str, list[Life]] = {}
        for life in script.lives:
            if owner := life.first.controller:
                lives.setdefault(owner.uid, []).append(life)
        for seen in script.last.values():
            if isinstance(seen, JobSeen) and seen.copy and seen.uid in lives:
                copies.append(
                    (seen.copy.attempt, seen.copy.origin, Sent(seen.copy, lives[seen.uid]))
                )
    return ((origin, sent) for _, origin, sent in sorted(copies, key=lambda each: each[:2]))
