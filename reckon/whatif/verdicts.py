"""A stand-in for those who report on a ticket: its admission checks, and its job's operator."""

from collections import Counter
from functools import partial
from statistics import median_low

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import WORKLOAD
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.objects import condition, dig, holds, uid_of, with_conditions
from reckon.connectors.skeletons.tickets import check_entry
from reckon.events.values import Resources
from reckon.events.workloads import Answer, CheckState, Readiness
from reckon.whatif.script import Script
from reckon.whatif.stage import Stage
from reckon.whatif.tenures import Tenure, Word

_REASONS = {
    Readiness.STARTING: "WaitForStart",
    Readiness.READY: "Started",
    Readiness.RECOVERING: "WaitForRecovery",
}


class Verdicts:
    def __init__(self, script: Script, stage: Stage) -> None:
        self._script = script
        self._stage = stage
        self._turns: Counter[str] = Counter()  # How often each has had quota.
        spells = (spell for each in script.tenures.values() for spell in each.spells)
        checked = (each for each in spells if any(word.answer for word in each.words))
        took_ms = [each.checks_ms for each in checked if each.checks_ms is not None]
        self._usual_checks_ms = median_low(took_ms) if took_ms else None
        stage.store.listen([WORKLOAD], self._on_ticket)

    def _on_ticket(self, write: Write) -> None:
        old, ticket, stage = write.old, write.new, self._stage
        if ticket is None:
            return
        uid = uid_of(ticket)
        tenure = self._script.tenures.get(uid, Tenure())
        for time_ms, word in tenure.unprompted if old is None else ():
            stage.at(time_ms, partial(self._say, uid, None, word))
        had, has = bool(old and _has_quota(old)), _has_quota(ticket)
        if tenure.reported and not has and (had or old is None):
            stage.at(stage.now_ms, partial(self._say, uid, None, Word(0, Readiness.STARTING)))
        if had and not has and dig(ticket, "status", "reclaimablePods"):  # It starts afresh.
            stage.at(stage.now_ms, partial(self._say, uid, None, Word(0, Resources())))
        if old is None and holds(ticket, "QuotaReserved") and not has:
            self._turns[uid] += 1  # It was being evicted at the fork.
        if has and not had:
            stands = old is None and tenure.spells
            self._begin(uid, tenure, tenure.spells[0].since_ms if stands else stage.now_ms)

    def _begin(self, uid: str, tenure: Tenure, since_ms: int) -> None:
        stage, turn = self._stage, self._turns[uid]
        self._turns[uid] += 1
        for word in (words := tenure.words(turn)):
            stage.at(since_ms + word.after_ms, partial(self._say, uid, turn, word))
        if turn < len(tenure.spells):
            return
        took_ms = None if any(each.answer for each in words) else self._usual_checks_ms
        if took_ms is not None:
            stage.at(since_ms + took_ms, partial(self._pass_checks, uid, turn))
        if tenure.reported and not any(each.said is Readiness.READY for each in words):
            ready = Word(0, Readiness.READY)
            stage.at(since_ms + (took_ms or 0), partial(self._say, uid, turn, ready))

    def _current(self, uid: str, turn: int | None) -> Json | None:
        """What was said of one time with quota does not hold for the next."""
        ticket = self._stage.store.find(uid)
        if ticket and turn is not None:
            return ticket if _has_quota(ticket) and self._turns[uid] == turn + 1 else None
        return ticket

    def _say(self, uid: str, turn: int | None, word: Word) -> None:
        if (ticket := self._current(uid, turn)) is None:
            return
        if isinstance(word.said, CheckState):
            self._answer(ticket, word.said, word.delay_ms)
        elif (first := self._script.first.get(uid)) and not self._script.is_made(first):
            self._stage.server.amend(ticket, {"status": self._report(ticket, word.said)})

    def _report(self, ticket: Json, said: Readiness | Resources) -> Json:
        """Reckon writes these itself on the tickets that it makes."""
        if not isinstance(said, Readiness):
            return {"reclaimablePods": [{"name": name, "count": n} for name, n in said.items()]}
        is_ready, now_ms = said is Readiness.READY, self._stage.now_ms
        report = condition("PodsReady", is_ready, now_ms, reason=_REASONS[said], message="")
        return {"conditions": with_conditions(ticket, report)}

    def _answer(self, ticket: Json, said: CheckState, delay_ms: int) -> None:
        entries = {each["name"]: each for each in dig(ticket, "status", "admissionChecks") or ()}
        if entry := entries.get(said.name):
            new = check_entry(said) | {"lastTransitionTime": timestamp(self._stage.now_ms)}
            new.pop("retryCount", None)
            delay = {"requeueAfterSeconds": -(-delay_ms // 1000)} if delay_ms > 0 else {}
            entries[said.name] = entry | new | delay
            status = {"admissionChecks": list(entries.values())}
            self._stage.server.amend(ticket, {"status": status})

    def _pass_checks(self, uid: str, turn: int) -> None:
        for entry in dig(self._current(uid, turn) or {}, "status", "admissionChecks") or ():
            self._say(uid, turn, Word(0, CheckState(entry["name"], Answer.READY)))


def _has_quota(ticket: Json) -> bool:
    return holds(ticket, "QuotaReserved") and not holds(ticket, "Evicted")
