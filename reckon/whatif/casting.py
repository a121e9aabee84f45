"""The pods of a replay: when each comes, how long it runs, and who replaces it."""

from collections import Counter
from functools import partial

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.dispatch.routing import is_copy
from reckon.connectors.pod_jobs.marks import GATE
from reckon.connectors.simulated.annotations import EXIT, GRACE, RUN, START
from reckon.connectors.simulated.api.names import derived_suffix, derived_uid
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.served import served_kind
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.objects import controller_of, has_ended, is_dying, node_of, uid_of
from reckon.connectors.skeletons.fields import duration
from reckon.events.jobs import QUOTA_GATES
from reckon.events.observations import Grouping, NamespaceSeen, PodSeen
from reckon.projections.matching import meets_all
from reckon.whatif.lives import Fate, Life
from reckon.whatif.operators import Operators
from reckon.whatif.props import Props
from reckon.whatif.script import Script
from reckon.whatif.stage import Stage
from reckon.whatif.submitted import submitted_pod

_OF_NODES = (kinds.DAEMON_SET.name, kinds.NODE.name)  # Their pods are tied to one node.
_OUR_GATES = {GATE, *QUOTA_GATES}


class Casting:
    def __init__(self, script: Script, props: Props, stage: Stage, operators: Operators) -> None:
        self._script = script
        self._props = props
        self._stage = stage
        self._operators = operators
        scope = script.fork.settings.scope
        names = {*script.fork.settings.scheduler_names, "default-scheduler"}
        self._served = names if scope.places else set()
        namespaces = (each for each in script.first.values() if isinstance(each, NamespaceSeen))
        self._outside = {n.name for n in namespaces if not meets_all(n.labels, scope.namespaces)}
        self._lives = dict(script.lives.by_uid)  # By the UID of the pod that plays each.
        self._players: dict[Life, str] = {}  # The pod that is at each work now, by its last try.
        self._understudies: Counter[Life] = Counter()
        stage.store.listen([kinds.POD], self._on_pod)

    def open(self) -> None:
        script, stage = self._script, self._stage
        for life in script.lives:
            if life.first.uid in script.standing:
                self._create(life, life.first, script.fork.time_ms - (life.bound_ms or 0))
                # Its node went before the fork, so the garbage collector will not see that happen.
                stranded = life.first.node and not stage.store.get(kinds.NODE, "", life.first.node)
                if stranded and life.fate is Fate.EVICTED and life.stopped_ms is not None:
                    stage.at(life.stopped_ms, partial(stage.delete, life.first.uid))
            elif not life.follows and not script.is_made(life.first):
                born_ms = stage.now_ms if self._operators.runs(life.first) else life.born_ms
                stage.at(born_ms, partial(self._enter, life, life.first))
            if life.fate is Fate.DELETED and life.stopped_ms is not None:
                stage.at(life.stopped_ms, partial(self._dismiss, life))

    def _is_served(self, pod: PodSeen) -> bool:
        return pod.scheduler in self._served and pod.namespace not in self._outside

    def _enter(self, life: Life, pod: PodSeen) -> None:
        """In the record a pod may have been bound before it was first seen."""
        if life.final.fate is Fate.DELETED and self._is_past(life.final.stopped_ms, life.born_ms):
            self._follow(life.final)
            return
        placed_by_others = not (self._is_served(pod) and self._script.fork.shadow)
        tied = placed_by_others or bool(pod.controller and pod.controller.kind in _OF_NODES)
        fresh = submitted_pod(pod, keeps_node=tied)
        if self._stage.now_ms != life.born_ms:
            fresh = replace(fresh, created_ms=0)
        if fresh.node and not self._stage.store.get(kinds.NODE, "", fresh.node):
            return
        if self._operators.runs(pod):
            fresh = replace(fresh, created_ms=0)
            self._operators.once_admitted(pod, life.lag_ms, partial(self._create, life, fresh, 0))
        else:
            self._create(life, fresh, 0)

    def _is_past(self, time_ms: int | None, born_ms: int) -> bool:
        now_ms = self._stage.now_ms
        return time_ms is not None and (time_ms < now_ms or born_ms < time_ms == now_ms)

    def _create(self, life: Life, pod: PodSeen, elapsed_ms: int) -> None:
        stage, body = self._stage, self._props.manifest(pod)
        assert body is not None
        if (owner := self._props.owner(pod)) and not stage.store.find(uid_of(owner)):
            kind = served_kind(owner["apiVersion"], owner["kind"])
            if kind and not stage.store.get(kind, pod.namespace, owner["metadata"]["name"]):
                stage.server.insert(kind, owner)
        self._lives[pod.uid], self._players[life.final] = life, pod.uid
        notes = self._timing(life, elapsed_ms if pod.node else 0)
        stage.create(merged(body, {"metadata": {"annotations": notes}}))
        for time_ms, *versions in life.edits if pod.uid == life.first.uid else ():
            stage.at(time_ms, partial(self._edit, *versions))
        ours_to_lift = pod.membership.grouping is Grouping.TICKET
        if life.ungated_ms is not None and pod.gates and not ours_to_lift:
            stage.at(life.ungated_ms, partial(self._amend, pod.uid, {"schedulingGates": None}))
        if not self._is_served(pod) and not pod.node and life.bound_ms is not None:
            stage.at(life.bound_ms, partial(self._amend, pod.uid, {"nodeName": life.last.node}))
        if life.fate is Fate.ENDED and life.first.uid in self._script.standing:
            self._tidy(life, pod.uid, life.run_ms is None)

    def _timing(self, life: Life, elapsed_ms: int) -> Json:
        script = self._script
        run_ms = script.lives.run_ms(life, script.end_ms)
        ending = life if life.run_ms is not None else life.final
        grace_ms = 0
        if life.fate in (Fate.EVICTED, Fate.DELETED) and life.stopped_ms is not None:
            grace_ms = (life.over_ms or script.end_ms + 1) - life.stopped_ms
        start_ms = max(0, life.start_ms(script.end_ms) - elapsed_ms)
        return {
            START: duration(start_ms or None),
            RUN: None if run_ms is None else duration(max(0, run_ms - elapsed_ms - start_ms)),
            EXIT: str(min(255, ending.exit_code)) if ending.exit_code > 0 else None,
            GRACE: duration(grace_ms or None),
        }

    def _amend(self, uid: str, spec: Json) -> None:
        if (pod := self._stage.store.find(uid)) and not is_dying(pod) and not node_of(pod):
            self._stage.server.amend(pod, {"spec": spec})

    def _edit(self, before: PodSeen, after: PodSeen) -> None:
        then, now = self._props.manifest(before), self._props.manifest(after)
        if then and now:
            self._stage.update(then, now)

    def _dismiss(self, life: Life) -> None:
        if uid := self._players.get(life):
            self._stage.delete(uid)

    def _tidy(self, life: Life, uid: str, ended: bool) -> None:
        if ended and life.gone_ms is not None:
            self._stage.at(life.gone_ms, partial(self._stage.delete, uid))

    def _on_pod(self, write: Write) -> None:
        old, pod, stage = write.old, write.latest, self._stage
        owner = controller_of(pod)
        made = owner is not None and self._is_simulated(owner["uid"])
        if old is None:
            if made and uid_of(pod) not in self._script.standing:
                stage.at(stage.now_ms, partial(self._time_made_pod, uid_of(pod)))
            return
        life = self._lives.get(uid_of(pod))
        stops = not (has_ended(old) or is_dying(old))
        is_over = (write.new is None or has_ended(pod)) and not has_ended(old)
        if life is None or not (is_over or (stops and is_dying(pod))):
            return
        ended = stops and has_ended(pod) and not is_dying(pod)
        if made:
            return
        self._tidy(life.final, uid_of(pod), ended and life.final.fate is Fate.ENDED)
        if not life.first.terminating:
            self._replace(life, ended, stops, is_over)

    def _is_simulated(self, owner: str) -> bool:
        """A copy may be in a member that the record never sent it to."""
        if self._script.is_simulated(owner):
            return True
        job = self._stage.store.find(owner) if self._script.fork.member else None
        return job is not None and is_copy(job)

    def _time_made_pod(self, uid: str) -> None:
        if pod := self._stage.store.find(uid):
            if life := self._lives.get(uid):
                self._players[life.final], notes = uid, self._timing(life, 0)
                pod = self._gated(pod, life)
            else:
                notes = {RUN: duration(self._script.lives.usual_ms(normalize_pod(pod)))}
            self._stage.server.amend(pod, {"metadata": {"annotations": notes}})

    def _gated(self, pod: Json, life: Life) -> Json:
        """The log has the gates of a job's pods, but not those of its template."""
        gates = [each for each in life.first.gates if each not in _OUR_GATES]
        if not gates or node_of(pod):
            return pod
        stage = self._stage
        if life.ungated_ms is not None:
            lifted_ms = stage.now_ms + life.ungated_ms - life.born_ms
            stage.at(lifted_ms, partial(self._amend, uid_of(pod), {"schedulingGates": None}))
        all_gates = [*(pod["spec"].get("schedulingGates") or ()), *({"name": e} for e in gates)]
        return stage.server.amend(pod, {"spec": {"schedulingGates": all_gates}})

    def _replace(self, life: Life, ended: bool, stops: bool, is_over: bool) -> None:
        """Called when a pod stops and again when it is over, unless the two are one."""
        final, now_ms = life.final, self._stage.now_ms
        dismissed = final.fate is Fate.DELETED and (final.stopped_ms or 0) <= now_ms
        before = final if ended or dismissed else life if life.fate is Fate.EVICTED else None
        if before is None:
            if stops:
                self._understudy(life)
        elif (after := before.successor) and (is_over if after.awaits_end else stops):
            self._follow(before)

    def _follow(self, before: Life) -> None:
        if after := before.successor:
            delay_ms = 0 if self._operators.runs(after.first) else after.delay_ms
            self._stage.at(self._stage.now_ms + delay_ms, partial(self._enter, after, after.first))

    def _understudy(self, life: Life) -> None:
        """It was not evicted in the record, so nothing there takes its place."""
        pod, stage = life.first, self._stage
        if pod.controller is None or pod.controller.kind in _OF_NODES:
            return
        self._understudies[life] += 1
        seed = pod.uid, self._understudies[life]
        same_name = pod.controller.kind == kinds.STATEFUL_SET.name
        name = pod.name if same_name else f"{pod.name[:240]}-{derived_suffix(*seed)}"
        twin = replace(pod, uid=derived_uid(*seed), name=name, node="", created_ms=0)
        stage.at(stage.now_ms, partial(self._enter, life, _regated(twin)))


def _regated(pod: PodSeen) -> PodSeen:
    """A pod that waits for quota begins behind a gate, and a lone one has a ticket of its own."""
    if not (pod.queued and pod.queued.ticket):
        return pod
    gates = tuple(dict.fromkeys((*pod.gates, GATE)))
    return replace(pod, gates=gates, queued=replace(pod.queued, gated=True, ready=False))
