"""Folding rounds, and noting whose rows they may have changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from reckon.audit.jobs import Logged
from reckon.events.avro import Event
from reckon.events.decisions import WorkloadDecision
from reckon.events.devices import TaintRuleSeen
from reckon.events.incidents import BrakeSeen
from reckon.events.observations import Gone, PriorityClassSeen
from reckon.events.queues import TicketPrioritySeen
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.replay import Recorded, Replay

# These show in rows that the fold does not mark, as it does for every other kind.
_FAR_REACHING = PriorityClassSeen | TicketPrioritySeen | TaintRuleSeen | BrakeSeen


@dataclass
class Changed:
    everything: bool = False
    workloads: set[str] = field(default_factory=set)
    subjects: set[str] = field(default_factory=set)  # Of lifecycles: mostly the UIDs of jobs.


class Changes:
    def __init__(self, log: Replay) -> None:
        self._log = log
        self._noted = defaultdict[str, Changed](Changed)
        log.on_observed = self._observing

    def fold(self, recorded: Recorded) -> None:
        self._log.begin(recorded.round)
        self._note_agendas(everything=recorded.round.settings is not None)
        self._log.conclude(recorded)
        self._note_agendas()
        for each in recorded.decisions:
            if isinstance(each, WorkloadDecision):
                self._noted[each.cluster].workloads.add(each.workload)
            elif isinstance(each, Step):
                self._noted[each.cluster].subjects.add(each.subject)

    def take(self, cluster: str) -> Changed:
        return self._noted.pop(cluster, Changed())

    def _note_agendas(self, *, everything: bool = False) -> None:
        for name, cluster in self._log.state.clusters.items():
            noted = self._noted[name]
            noted.everything |= everything
            noted.workloads |= cluster.agenda.touched
            noted.subjects |= cluster.docket.touched

    def _observing(self, cluster: Cluster, events: Sequence[Event]) -> None:
        noted = self._noted[cluster.name]
        for event in events:
            seen = cluster.objects.get(event.uid) if isinstance(event, Gone) else event
            if isinstance(seen, Logged):
                noted.subjects.add(seen.uid)
            elif isinstance(seen, _FAR_REACHING):
                noted.everything = True
