"""Which namespaces, nodes, queues and work are in scope, as labels and settings change.

What is outside is folded like the rest, since it takes room on our nodes, uses quota that we share
and is our pods' neighbour. But it gets no turn, no step and no status, and is nobody's victim.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reckon.events.batch import BatchJobSeen
from reckon.events.decisions import QueueKind
from reckon.events.federation import MemberSeen
from reckon.events.flows import FlowObservation
from reckon.events.observations import NamespaceSeen, NodeSeen, PodSeen, Seen
from reckon.events.queues import CohortSeen, CommandSeen, QuotaQueueSeen, ShareQueueSeen
from reckon.events.scope import Duty
from reckon.events.values import Ref, Requirement
from reckon.projections.lifecycles.docket import Tracker
from reckon.projections.matching import meets_all
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.queues import Queues
from reckon.projections.workloads import Workload, workload_key

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Boundary(Tracker):
    """A tracker on the docket. All that it holds follows from the objects and the settings."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._namespaces: set[str] = set()  # These two are kept only under a namespace selector.
        self._queues: set[AccountId] = set()
        self._crossed_namespaces: set[str] = set()  # These three are the work of `refresh`.
        self._crossed_nodes: set[str] = set()
        self._queues_outdated = False
        self._adopt_settings()

    def has_namespace(self, name: str) -> bool:
        """Under a selector, one that has not been seen yet is outside."""
        return not self._rules.namespaces or name in self._namespaces

    def has_node(self, name: str) -> bool:
        if not self._rules.nodes:
            return True
        node = self._cluster.nodes.get(name)
        return node is not None and node.in_scope

    def has_queue(self, kind: QueueKind, queue: Ref) -> bool:
        """One that has no namespace is ours if it takes work from our namespaces, and no others."""
        if duty_for_queues(kind) not in self._rules.duties:
            return False
        if kind is QueueKind.LOCAL:
            return self.has_namespace(queue.namespace)
        return not self._rules.namespaces or AccountId(kind, queue.name) in self._queues

    def has_subject(self, subject: str) -> bool:
        """Whether a lifecycle may take a step."""
        if self._whole:
            return True
        if party := self._cluster.pod_jobs.parties.get(subject):
            return self._rules.admits and self.has_namespace(party.namespace)
        match seen := self._cluster.objects.get(subject):
            case None | MemberSeen(implied=False):  # The latter is of a kind that is Reckon's own.
                return True
            case NodeSeen():  # One that we have pinned must be let go, even after it has left.
                return self._rules.places and (seen.pinned or self.has_node(seen.name))
            case QuotaQueueSeen():
                return self.has_queue(QueueKind.QUOTA, Ref(seen.uid, "", seen.name))
        namespace = getattr(seen, "namespace", "")  # Without one, all namespaces share it.
        return duty_for(seen) in self._rules.duties and self.has_namespace(namespace)

    def serves(self, workload: Workload) -> bool:
        """Whether it gets turns."""
        if self._whole:
            return True
        rules, ticket = self._rules, workload.ticket
        has_pods_to_place = rules.places and not (ticket and ticket.waiting)
        dutiful = has_pods_to_place or (ticket is not None and rules.admits)
        return dutiful and self.has_namespace(workload.namespace)

    def refresh(self) -> None:
        cluster = self._cluster
        if self._queues_outdated:
            self._queues, self._queues_outdated = set(self._exclusive_queues()), False
        if namespaces := self._crossed_namespaces:
            self._crossed_namespaces = set()
            self._touch_subjects(namespaces)
        if nodes := self._crossed_nodes:
            self._crossed_nodes = set()
            for pod in cluster.pods.values():
                if pod.room and pod.room.node in nodes:
                    cluster.books.follow_pod(cluster.workloads[workload_key(pod.seen)], pod)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if self._whole:
            return
        match new or old:
            case NamespaceSeen(name=name) if self._rules.namespaces:
                self._follow_namespace(name)
            case ShareQueueSeen() | QuotaQueueSeen() | CohortSeen() if self._rules.namespaces:
                self._queues_outdated = True
            case NodeSeen(name=name) if self._rules.nodes:
                node = self._cluster.nodes.get(name)
                if node and node.used and self._may_have_crossed(old, new):
                    self._crossed_nodes.add(name)

    def reconsider(self) -> None:
        """Every workload is about to be reviewed, which sees to pods, holds and turns."""
        if self._rules != self._cluster.now.settings.scope:
            self._adopt_settings()
            self._cluster.agenda.reshaped = self._cluster.books.redivide = True
            self._touch_subjects(None)

    def _adopt_settings(self) -> None:
        cluster = self._cluster
        rules = self._rules = cluster.now.settings.scope
        self._whole = rules.whole
        cluster.nodes.confine(rules.nodes)
        known = cluster.census.namespaces.values() if rules.namespaces else ()
        self._namespaces = {each.name for each in known if meets_all(each.labels, rules.namespaces)}
        self._queues = set(self._exclusive_queues())

    def _follow_namespace(self, name: str) -> None:
        seen = self._cluster.census.namespaces.get(name)
        inside = seen is not None and meets_all(seen.labels, self._rules.namespaces)
        self._queues_outdated = True
        if inside != (name in self._namespaces):
            self._namespaces ^= {name}
            self._crossed_namespaces.add(name)
            self._cluster.reconsider(name)

    def _may_have_crossed(self, old: Seen | None, new: Seen | None) -> bool:
        if not (isinstance(old, NodeSeen) and isinstance(new, NodeSeen)):
            return True
        return self._cluster.nodes.selects(old) != self._cluster.nodes.selects(new)

    def _touch_subjects(self, namespaces: set[str] | None) -> None:
        """A step that fell due while its subject was outside has been passed over."""
        cluster = self._cluster
        for uid, seen in cluster.objects.items():
            plain = isinstance(seen, PodSeen) and not seen.queued
            if not plain and (namespaces is None or getattr(seen, "namespace", "") in namespaces):
                cluster.docket.touch(uid)
        for key, party in cluster.pod_jobs.parties.items():
            if namespaces is None or party.namespace in namespaces:
                cluster.docket.touch(key)

    def _exclusive_queues(self) -> Iterator[AccountId]:
        if not self._namespaces:
            return
        queues, cohorts = self._own_queues(), defaultdict[AccountId, list[bool]](list)
        for id in (AccountId(QueueKind.SHARE, each.name) for each in queues.shares.all()):
            limits = [each for queue in queues.lineage(id) for each in queue.namespaces]
            if limits and self._selects_only_ours(tuple(limits)):
                yield id
        for queue in queues.quotas.all():
            id = AccountId(QueueKind.QUOTA, queue.name)
            ours = queue.namespaces is not None and self._selects_only_ours(queue.namespaces)
            for cohort in queues.ancestry(id) or ():
                cohorts[cohort].append(ours)
            if ours:
                yield id
        yield from (id for id, members in cohorts.items() if all(members))

    def _own_queues(self) -> Queues:
        """Without those of a federation's other clusters, of whose changes it is not told."""
        queues, own = Queues(), self._cluster.queues.own
        for kind in (ShareQueueSeen, QuotaQueueSeen, CohortSeen):
            for seen in own(kind).all():
                queues.shelf_of(seen).observe(seen)
        return queues

    def _selects_only_ours(self, selector: tuple[Requirement, ...]) -> bool:
        known = self._cluster.census.namespaces
        if not any(meets_all(known[name].labels, selector) for name in self._namespaces):
            return False
        others = (seen for name, seen in known.items() if name not in self._namespaces)
        return not any(meets_all(seen.labels, selector) for seen in others)


def duty_for(subject: Seen) -> Duty:
    """The one that the steps of its lifecycle are part of."""
    operated = isinstance(subject, BatchJobSeen | FlowObservation | CommandSeen)
    return Duty.OPERATE if operated else Duty.ADMIT


def duty_for_queues(kind: QueueKind) -> Duty:
    return Duty.OPERATE if kind is QueueKind.SHARE else Duty.ADMIT


def left_to_others(cluster: Cluster, namespace: str, duty: Duty) -> str:
    """Why Reckon does not do this there, if it does not."""
    if not cluster.scope.has_namespace(namespace):
        return f"Namespace {namespace} is outside Reckon's scope (scope.namespaceSelector)."
    if duty not in cluster.now.settings.scope.duties:
        return f"It is left to another controller: {duty} is not among Reckon's scope.duties."
    return ""
