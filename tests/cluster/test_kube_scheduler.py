"""Reckon and the real kube-scheduler accept the same nodes. RECKON_CASES sets for how many pods."""

import os
from collections import Counter, defaultdict

import numpy as np

from reckon.connectors.dialects.catalog import DIALECTS
from reckon.engine.decide import decide
from reckon.engine.fit import Fit
from reckon.engine.invariants import violations
from reckon.engine.memo import ClusterMemo, Memo
from reckon.engine.neighbours import rules
from reckon.events.decisions import Placed
from reckon.events.observations import Listed
from reckon.events.settings import Settings
from reckon.projections.state import State
from reckon.projections.survey import survey
from tests.lab import Lab
from tests.lab.api import concurrently
from tests.lab.extender import accepted_nodes
from tests.lab.waiting import eventually
from tests.neighbours.cases import case

CASES = int(os.environ.get("RECKON_CASES", "80"))
NORMALIZE = {dialect.kind.name: dialect.normalize for dialect in DIALECTS}
WORDS = rules.PORTS, rules.AFFINITY, rules.ANTI_AFFINITY, rules.REPELLED, rules.SPREAD


def create(api, cases):
    """Returns each case's objects as the server holds them, defaults and all. Its pod is last."""

    def delete(pod):
        meta = pod["metadata"]
        return api.request("DELETE", api.path("Pod", meta["namespace"], meta["name"]))

    held = defaultdict(dict)
    steps = (
        (api.create, lambda each: each.cluster),
        (api.create, lambda each: each.running),
        (delete, lambda each: each.terminating),
        (api.create, lambda each: [each.pod]),
    )
    for act, part in steps:
        owners = [each.name for each in cases for _ in part(each)]
        answers = concurrently(act, [body for each in cases for body in part(each)])
        for name, body in zip(owners, answers, strict=True):
            held[name][body["metadata"]["uid"]] = body
    return {name: list(bodies.values()) for name, bodies in held.items()}


def refusals(api):
    """What kube-scheduler has said of each pod, once it has been through them all."""
    pods = api.list("Pod", fieldSelector="spec.nodeName=")
    conditions = {pod["metadata"]["uid"]: pod["status"]["conditions"][0] for pod in pods}
    assert {each["reason"] for each in conditions.values()} == {"Unschedulable"}
    return {uid: each["message"] for uid, each in conditions.items()}


def reckon(bodies):
    """The nodes that it accepts, the one that it chooses, and what it has against the others."""
    state, events = State(), [Listed(""), *(NORMALIZE[body["kind"]](body) for body in bodies)]
    state.begin(0, Settings(scheduler_names=("default-scheduler",)), [("c", e) for e in events])
    cluster, decisions = state.clusters["c"], decide(state, Memo()).decisions
    assert not list(violations(state, decisions))
    [candidate] = [c for each in cluster.workloads.values() for c in survey(cluster, each)[0]]
    fit = Fit(cluster, ClusterMemo())
    accepted = {cluster.nodes.at(row).name for row in np.flatnonzero(fit.roomy(candidate))}
    chosen = {each.placements[0].node for each in decisions if isinstance(each, Placed)}
    return accepted, chosen, {each.text for each in fit.obstacles(candidate)}


def test_we_accept_the_nodes_that_kube_scheduler_accepts_and_choose_one_of_them():
    with Lab() as lab:  # Its own, because removing so many namespaces takes longer.
        held = create(lab.api, [case(seed) for seed in range(CASES)])
        with accepted_nodes(lab) as theirs:
            said = eventually(lambda: refusals(lab.api), timeout_s=60 + CASES, interval_s=1)

    differences, outcomes = [], Counter()
    for name, bodies in held.items():
        uid, (accepted, chosen, obstacles) = bodies[-1]["metadata"]["uid"], reckon(bodies)
        expected = theirs.get(uid, set())
        if accepted != expected or bool(chosen) != bool(expected) or not chosen <= expected:
            differences.append(f"{name}: we choose {chosen} of {accepted}; {expected}, {said[uid]}")
        outcomes["placed" if chosen else "pending"] += 1
        outcomes.update(text for text in WORDS if text in obstacles and text in said[uid])
    print(outcomes)
    assert differences == []
    assert min(outcomes["placed"], outcomes["pending"]) > CASES // 4
    assert all(outcomes[text] for text in WORDS), "a rule never came up, or is worded otherwise"
