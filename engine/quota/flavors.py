"""Choosing one flavor for each pod set and resource group, by quota alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from reckon.engine.eviction.by_fairness import FairnessRule
from reckon.engine.eviction.by_quota import Contender, quota_rules
from reckon.engine.eviction.clearing import Clearing
from reckon.engine.eviction.planner import Goal, Rule, plan
from reckon.engine.quota.limits import over_cap, over_quota
from reckon.engine.trial import Trial
from reckon.events.queues import FlavorSeen, Preempt, QuotaQueueSeen, ResourceGroup
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Constraints
from reckon.projections.matching import blocking_taint, meets
from reckon.projections.quota.accounts import Account, Key
from reckon.projections.standing import may_preempt, priority
from reckon.projections.sums import Sums
from reckon.projections.tickets import Ask
from reckon.projections.workloads import Workload


class Mode(IntEnum):
    """From worst to best."""

    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2  # With victims in its own queue.
    RECLAIM = 3
    FIT = 4


class Grade(NamedTuple):
    mode: Mode
    borrowing: int  # The height of the lowest branch that owns enough: 0 for the queue itself.


class Choice(NamedTuple):
    flavors: dict[str, dict[str, str]]  # By pod set and resource.
    amounts: Counter[Key]
    contested: set[Key]
    grade: Grade
    lack: Reason | None  # Unless it fits.


class Chooser:
    def __init__(
        self, trial: Trial, workload: Workload, queue: QuotaQueueSeen, *, evicts: bool = True
    ) -> None:
        assert workload.account is not None
        assert workload.ticket is not None
        self._trial = trial
        self._cluster = cluster = trial.cluster
        self._queue = queue
        self._ticket = workload.ticket
        self._priority = priority(cluster, workload)
        self._may_preempt = evicts and may_preempt(cluster, workload)
        self._fair_rules = cluster.now.settings.quotas.fair_rules
        self.account = cluster.books.ledger[workload.account]
        self.groups = {name: group for group in queue.groups for name in group.resources}

    def choose(
        self,
        wants: Mapping[Ask, Mapping[str, int]],
        barred: set[tuple[str, str]],
        *,
        patient: bool = False,
    ) -> Choice | Reason:
        """`barred` has pairs of pod set and flavor. If `patient`, quota need not be free."""
        choice = Choice({ask.name: {} for ask in wants}, Sums(), set(), Grade(Mode.FIT, 0), None)
        for company in _companies(list(wants)):
            total: Sums[str] = Sums()
            for ask in company:
                total.add(wants[ask], 1)
            if uncovered := sorted(total.keys() - self.groups.keys()):
                text = f"ClusterQueue {self._queue.name} has no quota for {uncovered[0]}."
                return Reason(Cause.NO_FLAVOR, text)
            for group in self._queue.groups:
                if asked := {name: total[name] for name in group.resources if total[name]}:
                    flavors = list(self._flavors(group, company, barred))
                    found = self._scan(flavors, asked, choice.amounts, patient)
                    if isinstance(found, Reason):
                        return found
                    choice = _with(choice, found, {ask: wants[ask] for ask in company})
        return choice

    def rules(self, amounts: Mapping[Key, int], contested: set[Key]) -> Sequence[Rule]:
        if not self._may_preempt:
            return ()
        facts = self._trial, self._queue, self.account, self._priority, self._ticket
        contender = Contender(*facts, amounts, contested)
        if self._fair_rules:
            return [FairnessRule(contender, self._fair_rules)]
        return quota_rules(contender)

    def lack(self, amounts: Mapping[Key, int]) -> Reason | None:
        return over_quota(self._cluster, self.account, amounts)

    def affords(self, amounts: Mapping[Key, int]) -> bool:
        if self._cluster.books.ledger.caps and over_cap(self._cluster, self.account, amounts):
            return False
        return all(n <= self.account.available(key) for key, n in amounts.items() if n > 0)

    def usable(self, resource: str, ask: Ask) -> list[str]:
        """The flavors that a pod set could have a resource in."""
        flavors = self._flavors(self.groups[resource], [ask], set())
        return [each for each in flavors if isinstance(each, str)]

    def _flavors(
        self, group: ResourceGroup, company: list[Ask], barred: set[tuple[str, str]]
    ) -> Iterator[str | Reason]:
        for name in (each.flavor for each in group.flavors):
            flavor = self._cluster.queues.flavors.get(name)
            if flavor and not any((ask.name, name) in barred for ask in company):
                found = (_mismatch(ask.pod_set.constraints, flavor) for ask in company)
                problem = next(filter(None, found), "")
                text = f"No flavor of ClusterQueue {self._queue.name} suits it: {name} {problem}."
                yield Reason(Cause.NO_FLAVOR, text) if problem else name

    def _scan(
        self,
        flavors: list[str | Reason],
        asked: Mapping[str, int],
        earlier: Counter[Key],
        patient: bool,
    ) -> "_Pick | Reason":
        best: _Pick | None = None
        refusals = [each for each in flavors if isinstance(each, Reason)]
        for flavor in (each for each in flavors if isinstance(each, str)):
            amounts = {(flavor, name): earlier[flavor, name] + n for name, n in asked.items()}
            grades = {key: self._grade(key, n, patient) for key, n in amounts.items()}
            pick = _Pick(flavor, min(grades.values(), key=self._merit), grades, self.lack(amounts))
            if pick.grade.mode is Mode.NO_FIT:
                assert pick.lack is not None
                refusals.append(pick.lack)
            elif self._settles_for(pick.grade):
                return pick
            elif best is None or self._merit(pick.grade) > self._merit(best.grade):
                best = pick
        none_left = Reason(
            Cause.NO_FLAVOR, f"ClusterQueue {self._queue.name} has no flavor for it."
        )
        return best or min(refusals, key=_hopelessness, default=none_left)

    def _grade(self, key: Key, amount: int, patient: bool) -> Grade:
        account = self.account
        owner = _owner(account, key, amount)
        if amount <= account.available(key):
            return Grade(Mode.FIT, owner.height)
        if amount > account.ceiling(key):
            return Grade(Mode.NO_FIT, 0)
        if patient:
            return Grade(Mode.NO_VICTIMS, owner.height)
        policy = self._queue.preemption
        shares_fairly = self._fair_rules and policy.reclaim is not Preempt.NEVER
        owned = amount <= account.quota.get(key, 0) or owner.parent is not None
        if not (owned or policy.while_borrowing or shares_fairly):
            return Grade(Mode.NO_FIT, owner.height)
        found = plan(
            self._trial, self.rules({key: amount}, {key}), Goal({key: amount}, self.affords)
        )
        if found is None:
            return Grade(Mode.NO_VICTIMS, owner.height)
        with Clearing(self._trial) as clearing:
            for taken in found.taken:
                clearing.lift(taken)
            own = any(taken.victim.account == account.id for taken in found.taken)
            return Grade(Mode.PREEMPT if own else Mode.RECLAIM, _owner(account, key, amount).height)

    def _merit(self, grade: Grade) -> tuple[int, ...]:
        hope = min(grade.mode, Mode.PREEMPT)
        if self._queue.fungibility.prefer_preemption:
            return hope, -grade.borrowing, grade.mode
        return hope, grade.mode, -grade.borrowing

    def _settles_for(self, grade: Grade) -> bool:
        fungibility = self._queue.fungibility
        return (
            grade.mode >= (Mode.PREEMPT if fungibility.settle_for_preemption else Mode.FIT)
        ) and (not grade.borrowing or fungibility.settle_for_borrowing)


class _Pick(NamedTuple):
    flavor: str
    grade: Grade  # That of its worst resource.
    grades: dict[Key, Grade]
    lack: Reason | None


def _hopelessness(reason: Reason) -> int:
    return (Cause.OVER_CAP, Cause.NO_QUOTA, Cause.OVER_LIMIT, Cause.NO_FLAVOR).index(reason.cause)


def _with(choice: Choice, pick: _Pick, wants: Mapping[Ask, Mapping[str, int]]) -> Choice:
    for ask, wanted in wants.items():
        for key in (key for key in pick.grades if key[1] in wanted):
            choice.flavors[ask.name][key[1]] = pick.flavor
            choice.amounts[key] += wanted[key[1]]
    choice.contested.update(key for key, grade in pick.grades.items() if grade.mode < Mode.FIT)
    grades = (choice.grade, *pick.grades.values())
    worst = Grade(min(each.mode for each in grades), max(each.borrowing for each in grades))
    return choice._replace(grade=worst, lack=choice.lack or pick.lack)


def _companies(asks: list[Ask]) -> list[list[Ask]]:
    """Pod sets that must share a topology domain must share their flavors."""
    found: dict[tuple[str, str], list[Ask]] = {}
    for ask in asks:
        company = ask.pod_set.topology.company if ask.pod_set.topology else ""
        found.setdefault((company, "" if company else ask.name), []).append(ask)
    return list(found.values())


def _owner(account: Account, key: Key, amount: int) -> Account:
    """The lowest account that could take so much more without borrowing, or else the root."""
    while account.parent is not None and account.borrows(key, amount):
        account, amount = account.parent, amount - account.unlent(key)
    return account


def _mismatch(pod: Constraints, flavor: FlavorSeen) -> str:
    """Only what a pod asks of the flavor's own labels can be judged without nodes."""
    if taint := blocking_taint(flavor.taints, pod.tolerations + flavor.tolerations):
        return f"has the untolerated taint {taint.key}"
    labels = flavor.labels
    if any(labels.get(key, value) != value for key, value in pod.selector.items()):
        return "contradicts its node selector"
    judged = ([each for each in term.labels if each.key in labels] for term in pod.affinity)
    if pod.affinity and not any(all(meets(labels, each) for each in term) for term in judged):
        return "contradicts its required node affinity"
    return ""
