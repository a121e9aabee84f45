"""What befalls whole clusters, and what operators and users do meanwhile.

Each follows a write to a copy or its pods, since that is when a mistake can be made.
"""

from enum import Enum, auto
from functools import partial

from reckon.connectors import kinds
from tests.faults.federated.oracle import JOBS, is_complete
from tests.faults.federated.sites import is_copy
from tests.faults.network import LATEST_MS, SLOWEST_MS
from tests.faults.oracle import dying, name, node, occupies

SOON_MS = 20_000
OUTAGES_MS = 10_000, 30_000, 60_000, 150_000  # A member is silent after 8 or 40 s.
CHANCE = 0.3  # At each cue.


class Outage(Enum):
    API_SERVER_CUT_OFF = auto()
    LOG_CUT_OFF = auto()
    ALL_PROCESSES_DOWN = auto()
    ALL_PROCESSES_PAUSED = auto()


class Deed(Enum):
    DRAIN = auto()
    EMPTYING = auto()
    JOB_DELETED = auto()
    COPY_DELETED = auto()


class Occasion(Enum):
    """What they are meant to bring about."""

    OUTAGE_IN_DISPATCH = auto()
    OUTAGE_IN_RUN = auto()
    OUTAGE_IN_DELETION = auto()
    OUTAGE_OF_THE_HUB = auto()
    FENCE = auto()
    JOB_MOVED = auto()


TROUBLES = *Outage, *Deed, *Occasion


def _is_made(write):
    """A copy, which is yet to be started, or a pod, which is yet to be bound."""
    return write.old is None


def _is_bound(write):
    return node(write.latest) and not node(write.old or {})


def _is_over(write):
    return write.kind in JOBS and (write.new is None or is_complete(write.new))


# What a trouble may wait for, and how long after it at most it strikes.
CUES = {
    Occasion.OUTAGE_IN_DISPATCH: (_is_made, 1_000),
    Occasion.OUTAGE_IN_RUN: (_is_bound, SOON_MS // 2),
    Occasion.OUTAGE_IN_DELETION: (_is_over, 1_000),
}


class Outages:
    def __init__(self, run, hub, members, occasions):
        self._run, self._dice, self._hub = run, run.dice, hub
        dice = run.dice
        strikes = [
            partial(self._begin, o) for o in dice.choices(list(Outage), k=dice.randint(2, 4))
        ]
        strikes += (partial(self._do, d) for d in dice.choices(list(Deed), k=dice.randint(0, 3)))
        # A dispatch comes first, and would take most of them if it had the same odds.
        odds = occasions or [*CUES, Occasion.OUTAGE_IN_RUN, Occasion.OUTAGE_IN_DELETION]
        self._planned = [(strike, *CUES[dice.choice(odds)]) for strike in strikes]
        self._out = set()
        for member in members:
            member.store.listen([*JOBS, kinds.POD], partial(self._on_write, member))

    def heal(self):
        """Those under way come to their own ends."""
        self._planned = []

    def _on_write(self, member, write):
        for plan in list(self._planned):
            strike, is_cue, longest_ms = plan
            if member not in self._out and is_cue(write) and self._dice.random() < CHANCE:
                self._planned.remove(plan)
                self._run.later(
                    self._dice.randint(0, longest_ms) * self._dice.randrange(2),
                    partial(strike, member),
                )

    def _begin(self, outage, member):
        dice = self._dice
        site = self._hub if dice.random() < 0.15 else member
        if site in self._out:
            return
        self._out.add(site)
        duration_ms = dice.choice(OUTAGES_MS)
        self._note(outage, site.cluster, f"{outage.name} for {duration_ms} ms")
        dice.fired.update(self._occasions(site))
        match outage:
            case Outage.API_SERVER_CUT_OFF:
                site.client.cut_off()
            case Outage.LOG_CUT_OFF:
                site.reaches_log = False
            case Outage.ALL_PROCESSES_DOWN:
                site.habitable.clear()
        for machine in (each for each in site.machines.values() if not each.dead):
            if outage is Outage.ALL_PROCESSES_DOWN:
                machine.kill()
            elif outage is Outage.ALL_PROCESSES_PAUSED:
                machine.pause(duration_ms)
        if site is member and dice.random() < 0.3:
            self._run.later(dice.span_ms(SOON_MS), partial(self._do, dice.choice(list(Deed)), site))
        fenced = site is member and dice.random() < 0.4
        self._run.later(duration_ms, partial(self._fence if fenced else self._end, site))

    def _occasions(self, site):
        if site is self._hub:
            return [Occasion.OUTAGE_OF_THE_HUB]
        pods, copies = site.store.all(kinds.POD), list(filter(is_copy, site.jobs()))
        running = {
            each["metadata"]["ownerReferences"][0]["name"] for each in pods if occupies(each)
        }
        waiting = [job for job in copies if name(job) not in running and not is_complete(job)]
        found = {
            Occasion.OUTAGE_IN_DISPATCH: waiting,
            Occasion.OUTAGE_IN_RUN: running & set(map(name, copies)),
            Occasion.OUTAGE_IN_DELETION: any(map(dying, pods)) or any(map(is_complete, copies)),
        }
        return [occasion for occasion, holds in found.items() if holds]

    def _fence(self, member):
        """The operator makes it true first, and keeps it so until no request can be on its way."""
        self._note(Occasion.FENCE, member.cluster, "is switched off and fenced")
        member.client.cut_off()
        for pod in filter(occupies, member.store.all(kinds.POD)):
            member.server.delete(pod, at_once=True)
        self._hub.state(member.cluster, fenced=True)
        off_ms = LATEST_MS + SLOWEST_MS
        self._run.later(off_ms, partial(self._end, member))
        lifted_ms = off_ms + self._dice.randint(-SOON_MS, SOON_MS)
        self._run.later(lifted_ms, partial(self._lift, member, fenced=False))

    def _end(self, site):
        self._run.note(site.cluster, "is back")
        self._out.remove(site)
        site.client.bring_back()
        site.reaches_log = True
        site.habitable.set()

    def _do(self, deed, member):
        if deed in (Deed.DRAIN, Deed.EMPTYING):
            field = "drain" if deed is Deed.DRAIN else "evict"
            self._note(deed, "an operator", f"sets {field} on {member.cluster}")
            self._hub.state(member.cluster, **{field: True})
            lift = partial(self._lift, member, **{field: False})
            self._run.later(self._dice.choice(OUTAGES_MS), lift)
            return
        site = self._hub if deed is Deed.JOB_DELETED else member
        copied = {name(job) for job in member.jobs() if is_copy(job) and "probe" not in name(job)}
        if jobs := [job for job in site.jobs() if name(job) in copied]:
            job = self._dice.choice(jobs)
            self._note(deed, "a user", f"deletes {name(job)} in {site.cluster}")
            self._dice.fired[Occasion.OUTAGE_IN_DELETION] += (
                site is self._hub and member in self._out
            )
            site.server.delete(job)

    def _lift(self, member, **spec):
        self._run.note("an operator", f"lifts {', '.join(spec)} from {member.cluster}")
        self._hub.state(member.cluster, **spec)

    def _note(self, trouble, who, what):
        self._dice.fired[trouble] += 1
        self._run.note(who, what)
