"""What a record shows of each ticket's times with quota, and what others said of it meanwhile."""

from dataclasses import dataclass, field
from typing import NamedTuple

from reckon.events.values import Resources
from reckon.events.workloads import Answer, CheckState, Ground, Readiness, WorkloadSeen

Said = CheckState | Readiness | Resources  # The last is of the pods that it no longer needs.


class Word(NamedTuple):
    """An admission check's answer, or an operator's report on its pods."""

    after_ms: int  # Since its ticket got quota.
    said: Said
    delay_ms: int = 0  # That a `Retry` asked for.

    @property
    def answer(self) -> Answer | None:
        return self.said.answer if isinstance(self.said, CheckState) else None


@dataclass
class Spell:
    """One time with quota."""

    since_ms: int
    words: list[Word] = field(default_factory=list)
    lasted_ms: int | None = None
    checks_ms: int | None = None  # How long its admission checks took, if they passed.
    judged: bool = False  # It ended for what was said, or not said, and not for another's sake.

    def setback(self) -> bool:
        return any(each.answer in (Answer.RETRY, Answer.REJECTED) for each in self.words)


@dataclass
class Tenure:
    spells: list[Spell] = field(default_factory=list)
    unprompted: list[tuple[int, Word]] = field(default_factory=list)  # While it had no quota.
    reported: bool = False  # Somebody says whether its pods are ready.
    admitted_ms: int | None = None
    run_ms: int | None = None

    def stands(self, ticket: WorkloadSeen) -> None:
        """One that is there at the fork."""
        self.admitted_ms = ticket.admitted_ms or None
        self.reported = ticket.readiness is not None
        if ticket.admission:
            checks_ms = ticket.admitted_ms - ticket.reserved_ms if ticket.admitted else None
            passed = (each for each in ticket.checks if each.answer is Answer.READY)
            words = [Word(checks_ms or 0, each) for each in passed]
            self.spells.append(Spell(ticket.reserved_ms, words, checks_ms=checks_ms))

    def moves(self, before: WorkloadSeen | None, ticket: WorkloadSeen, now_ms: int) -> None:
        had_quota = bool(before and before.admission)
        if ticket.admission and not had_quota:
            self.spells.append(Spell(now_ms))
        spell = self.spells[-1] if ticket.admission or had_quota else None
        holds = ticket.admission and ticket.evicted_ms is None
        self.reported |= ticket.readiness is not None
        for said in _news(before, ticket):
            if not (isinstance(said, CheckState) or holds):
                continue  # That follows from its having no quota, which a replay may have.
            if spell:
                spell.words.append(Word(now_ms - spell.since_ms, said))
            else:
                self.unprompted.append((now_ms, Word(0, said)))
        if spell:
            self._follow(spell, before, ticket, now_ms)
        if ticket.finished and not (before and before.finished) and self.admitted_ms:
            self.run_ms = now_ms - self.admitted_ms

    def words(self, turn: int) -> list[Word]:
        """For a replay's time with quota of this number, from 0.

        The record may have been cut short where the replay is not, and then goes on with its next
        try. A try that the record lacks goes as well as the last that passed did.
        """
        if turn >= len(self.spells):
            last = next((e for e in reversed(self.spells) if e.checks_ms is not None), None)
            return _good(last.words) if last else []
        spell = self.spells[turn]
        if spell.lasted_ms is None or spell.judged or spell.setback():
            return spell.words
        heard = {_topic(each) for each in _good(spell.words)}
        later = (e for each in self.spells[turn + 1 :] for e in _good(each.words))
        rest = {_topic(each): each for each in later if _topic(each) not in heard}
        soonest_ms = spell.lasted_ms + 1
        return spell.words + [
            e._replace(after_ms=max(e.after_ms, soonest_ms)) for e in rest.values()
        ]

    def _follow(
        self, spell: Spell, before: WorkloadSeen | None, ticket: WorkloadSeen, now_ms: int
    ) -> None:
        if ticket.admitted and not (before and before.admitted):
            self.admitted_ms, spell.checks_ms = now_ms, now_ms - spell.since_ms
        if spell.lasted_ms is None and (ticket.evicted_ms is not None or not ticket.admission):
            spell.lasted_ms, spell.judged = now_ms - spell.since_ms, ticket.evicted_for is not None
        if ticket.evicted_for is Ground.CHECK and ticket.requeue_ms:
            left_ms = ticket.requeue_ms - spell.since_ms
            spell.words[:] = (
                each._replace(delay_ms=left_ms - each.after_ms)
                if each.answer is Answer.RETRY
                else each
                for each in spell.words
            )


def _news(before: WorkloadSeen | None, ticket: WorkloadSeen) -> list[Said]:
    """A check goes back to pending by Reckon's doing, so that is no news."""
    earlier = {each.name: each.answer for each in before.checks} if before else {}
    news: list[Said] = [
        each
        for each in ticket.checks
        if each.answer not in (Answer.PENDING, earlier.get(each.name))
    ]
    if ticket.readiness and ticket.readiness is not (before and before.readiness):
        news.append(ticket.readiness)
    if ticket.reclaimable != (before.reclaimable if before else {}):
        news.append(ticket.reclaimable)
    return news


def _good(words: list[Word]) -> list[Word]:
    """The first word in its favour from each check, and of its pods."""
    good = (each for each in words if each.answer is Answer.READY or each.said is Readiness.READY)
    first: dict[str, Word] = {}
    for each in good:
        first.setdefault(_topic(each), each)
    return list(first.values())


def _topic(word: Word) -> str:
    return word.said.name if isinstance(word.said, CheckState) else ""
