"""Where the pods of each query are, and the pods that have each rule.

A query is counted for as long as any pod has it, running or waiting. So the members of a gang know
of each other's rules before the first is placed, and a trial only ever adds to counts.
Until a cluster has its first query, pods are listed and nothing more.
"""

from collections import Counter
from collections.abc import Hashable, Iterable

import msgspec
from msgspec.structs import replace

from reckon.events.neighbours import Likeness, NeighbourRules
from reckon.events.observations import NamespaceSeen, PodSeen
from reckon.events.values import Constraints
from reckon.events.workloads import WorkloadSeen
from reckon.projections.agenda import Agenda
from reckon.projections.matching import selects
from reckon.projections.neighbours.counts import Counts, Filed
from reckon.projections.neighbours.queries import Company, Query, anchor_query, queries_of, query_of
from reckon.projections.neighbours.tags import Index, Tag, namespace_tag, tags_of, ways_to_file
from reckon.projections.nodes import Nodes

Resident = PodSeen | Likeness

AFFINITY_DRAW = 1  # What a running pod's required affinity counts for, beside preferences.


def likeness_of(pod: PodSeen) -> Likeness | None:
    if not (pod.labels or pod.neighbours):
        return None
    return Likeness(pod.namespace, pod.labels, pod.neighbours)


class Entry(msgspec.Struct, frozen=True, gc=False):
    who: Resident
    row: int | None  # None while it waits.
    workload: str = ""
    seated: bool = False  # It is only a seat.

    @property
    def terminating(self) -> bool:
        return isinstance(self.who, PodSeen) and self.who.terminating


class Tally:
    """Of the pods that one query selects."""

    def __init__(self, query: Query, tags: tuple[Tag, ...]) -> None:
        self.query = query
        self.tags = tags
        self.users = 0
        self.staying = Counts()
        self.terminating = Counts()
        self.seated = Counts()
        self.escorts: Counter[str] = Counter()  # By workload: they wait, and not for each other.

    def count(self, entry: Entry, sign: int) -> None:
        if entry.row is not None:
            real = self.terminating if entry.terminating else self.staying
            (self.seated if entry.seated else real).add(entry.row, sign)
        elif self.query.certain and anchor_query(entry.who.neighbours) != self.query:
            self.escorts[entry.workload] += sign
            if not self.escorts[entry.workload]:
                del self.escorts[entry.workload]


class Census:
    def __init__(self, nodes: Nodes, agenda: Agenda) -> None:
        self.namespaces: dict[str, NamespaceSeen] = {}
        self.tallies: dict[Query, Tally] = {}
        self.repelling = Filed[tuple[str, bool]]()  # By query; then topology key, and if seated.
        self.drawing = Filed[tuple[str, int]]()  # By query; then topology key and weight.
        self.ports = Filed[tuple[str, bool]]()  # By port and protocol; then address, and if seated.
        self.ruled: dict[Hashable, Resident] = {}  # The entries that have rules.
        self._nodes = nodes
        self._agenda = agenda
        self._entries: dict[Hashable, Entry] = {}
        self._seats: dict[tuple[Likeness, str], int] = {}
        self._by_tag: Index[Hashable] | None = None
        self._tallies_by_tag = Index[Tally]()

    def company(self, who: Resident, workload: str, own: Constraints) -> Company | None:
        """None for a pod that has no rules, and that nobody's rules select."""
        rules, selected_by = who.neighbours, self.selecting(who)
        if not (rules or selected_by):
            return None
        anchor = anchor_query(rules)
        escorted = anchor is not None and workload in self.tallies[anchor].escorts
        spreads = rules and (rules.spreads or rules.preferred_spreads)
        return Company(rules, selected_by, escorted, own if spreads else None)

    def selecting(self, who: Resident) -> frozenset[Query]:
        return frozenset(tally.query for tally in self._tallies_of(who))

    def concerns(self, who: Resident) -> frozenset[Query]:
        """Two pods that have none of these in common have no say in each other's place."""
        return self.selecting(who) | queries_of(who.neighbours)

    def count(self, who: Resident, node_name: str, sign: int) -> None:
        """For trials: put a pod on a node (1), or lift it (-1), while its room is charged."""
        if (self.tallies or who.neighbours) and (node := self._nodes.get(node_name)):
            self._count(Entry(who, node.row), sign)

    def seat(self, who: Likeness, node_name: str, sign: int) -> None:
        """Add a seat (1) or take it away (-1). It brings no queries: its workload has done that."""
        node, alike = self._nodes.get(node_name), (who, node_name)
        before = self._seats.pop(alike, 0)
        if before + sign:
            self._seats[alike] = before + sign
        if sign < 0:
            self._leave((alike, before - 1))
        else:
            assert node is not None
            self._enter((alike, before), Entry(who, node.row, seated=True))

    def follow(self, key: Hashable, who: Resident | None, node_name: str, workload: str) -> None:
        """Note a pod or a pod set as it is now, or that it is gone, and wake whom that concerns."""
        node, old = self._nodes.get(node_name), self._entries.get(key)
        new = who and Entry(who, node.row if node else None, workload)
        if old and new and _alike(old, new):
            self._entries[key] = new  # Lets go of the older observation.
            return
        if new and new.who.neighbours:
            self._use(new.who.neighbours, 1)
        if old:
            self._announce(self._leave(key))
        if new:
            self._announce(self._enter(key, new))
        if old and old.who.neighbours:
            self._use(old.who.neighbours, -1)

    def refresh(self, pod: PodSeen) -> None:
        """`follow`, for a pod that has changed in nothing that is counted."""
        self._entries[pod.uid] = replace(self._entries[pod.uid], who=pod)

    def follow_ticket(self, key: str, old: WorkloadSeen | None, new: WorkloadSeen | None) -> None:
        """Its pod sets count as pods that wait. Without an owner, it never has any."""
        before, after = (each.pod_sets if each and each.owner else () for each in (old, new))
        for index, pod_set in enumerate(after):
            assert new is not None
            self.follow((key, index), pod_set.likeness or Likeness(new.namespace), "", key)
        for index in range(len(after), len(before)):
            self.follow((key, index), None, "", key)

    def expect(self, who: Resident, sign: int) -> None:
        """Keep up (1) or let go (-1) the counts that the rules of a pod to come need."""
        if who.neighbours:
            self._use(who.neighbours, sign)

    def announce(self, moved: Iterable[Resident | None]) -> None:
        """They have come to nodes, or left them."""
        for who in filter(None, moved) if self.tallies else ():
            self._agenda.regrouped |= self.concerns(who)

    def follow_namespace(self, name: str, seen: NamespaceSeen | None) -> None:
        keys = self._by_tag.find([namespace_tag(name)]) if self._by_tag else []
        before = [(entry, self.selecting(entry.who)) for entry in map(self._leave, keys)]
        if seen:
            self.namespaces[name] = seen
        else:
            del self.namespaces[name]
        for key, (entry, selected_by) in zip(keys, before, strict=True):
            self._enter(key, entry)
            changed = selected_by ^ self.selecting(entry.who)
            if entry.row is not None:
                self._agenda.regrouped |= changed
            elif changed:
                self._agenda.touch(entry.workload)

    def _announce(self, entry: Entry) -> None:
        if entry.row is not None and self.tallies:
            self.announce([entry.who])

    def _enter(self, key: Hashable, entry: Entry) -> Entry:
        self._entries[key], who = entry, entry.who
        if who.neighbours:
            self.ruled[key] = who
        if self._by_tag:
            self._by_tag.add(tags_of(who.namespace, who.labels), key)
        self._count(entry, 1)
        return entry

    def _leave(self, key: Hashable) -> Entry:
        entry = self._entries.pop(key)
        self.ruled.pop(key, None)
        if self._by_tag:
            self._by_tag.remove(tags_of(entry.who.namespace, entry.who.labels), key)
        self._count(entry, -1)
        return entry

    def _count(self, entry: Entry, sign: int) -> None:
        for tally in self._tallies_of(entry.who) if self.tallies else ():
            tally.count(entry, sign)
        rules, row = entry.who.neighbours, entry.row
        if rules is None or row is None:
            return
        for term in rules.anti_affinity:
            self.repelling.add(query_of(term), (term.topology_key, entry.seated), row, sign)
        for term in (*rules.affinity, *rules.preferred):
            weight = term.weight or AFFINITY_DRAW
            self.drawing.add(query_of(term), (term.topology_key, weight), row, sign)
        for each in rules.ports:
            self.ports.add((each.port, each.protocol), (each.address, entry.seated), row, sign)

    def _tallies_of(self, who: Resident) -> list[Tally]:
        if not self.tallies:
            return []
        filed = self._tallies_by_tag.find(tags_of(who.namespace, who.labels))
        return [tally for tally in filed if self._selects(tally.query, who)]

    def _selects(self, query: Query, who: Resident) -> bool:
        space = self.namespaces.get(who.namespace)
        return all(selects(each, who, space, query.certain) for each in query.selections)

    def _use(self, rules: NeighbourRules, sign: int) -> None:
        for query in queries_of(rules):
            tally = self.tallies.get(query) or self._begin(query)
            tally.users += sign
            if not tally.users:
                self._members(tally)
                self._tallies_by_tag.remove(tally.tags, self.tallies.pop(query))

    def _begin(self, query: Query) -> Tally:
        """Files it where it has fewest neighbours, which matters only to speed."""
        pods, tallies = self._pods_by_tag(), self._tallies_by_tag
        tags = min(ways_to_file(query), key=lambda way: pods.size(way) + tallies.size(way))
        tally = self.tallies[query] = Tally(query, tags)
        tallies.add(tags, tally)
        for entry in self._members(tally):
            tally.count(entry, 1)
        return tally

    def _members(self, tally: Tally) -> list[Entry]:
        """For a query that comes or goes. That changes the shape of those that wait."""
        filed = (self._entries[key] for key in self._pods_by_tag().find(tally.tags))
        members = [entry for entry in filed if self._selects(tally.query, entry.who)]
        for entry in members:
            if entry.row is None:
                self._agenda.touch(entry.workload)
        return members

    def _pods_by_tag(self) -> Index[Hashable]:
        if self._by_tag is None:
            self._by_tag = Index()
            for key, entry in self._entries.items():
                self._by_tag.add(tags_of(entry.who.namespace, entry.who.labels), key)
        return self._by_tag


def _alike(old: Entry, new: Entry) -> bool:
    return (
        (old.row, old.workload, old.seated) == (new.row, new.workload, new.seated)
        and old.terminating == new.terminating
        and (old.who.labels, old.who.neighbours) == (new.who.labels, new.who.neighbours)
    )
