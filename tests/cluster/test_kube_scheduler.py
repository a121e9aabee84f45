"""Reckon and the real kube-scheduler accept the same nodes.

RECKON_CASES sets for how many pods with rules about other pods, and as many with volumes.
"""

import os
from collections import Counter, defaultdict

import numpy as np

from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.simulated.objects import owned_by
from reckon.engine.decide import decide
from reckon.engine.fit import Fit
from reckon.engine.invariants import violations
from reckon.engine.memo import ClusterMemo, Memo
from reckon.engine.neighbours import rules
from reckon.engine.volumes import mounting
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
from tests.scenario import meta
from tests.volumes import cases as with_volumes

CASES = int(os.environ.get("RECKON_CASES", "50"))
NORMALIZE = {dialect.kind.name: dialect.normalize for dialect in DIALECTS}
SAME = rules.PORTS, rules.AFFINITY, rules.ANTI_AFFINITY, rules.REPELLED, rules.SPREAD
# Ours, and kube-scheduler's.
WORDS = {text: text for text in SAME} | {
    mounting.OUT_OF_REACH: "PersistentVolume's node affinity",
    mounting.NO_VOLUME: "didn't find available persistent volumes",
    mounting.NO_CAPACITY: "did not have enough free storage",
    mounting.AT_LIMIT: "exceed max volume count",
    mounting.IN_USE: "ReadWriteOncePod",
    mounting.DISK_IN_USE: "had no available disk",
}


def create(api, cases):
    """Returns each case's objects as the server holds them, defaults and all."""

    def delete(body):
        path = api.path(body["kind"], body["metadata"]["namespace"], body["metadata"]["name"])
        return api.request("DELETE", path)

    def offer(volume):  # As the controller-manager would.
        name, free = volume["metadata"]["name"], {"status": {"phase": "Available"}}
        return api.patch("PersistentVolume", name, free, subresource="status")

    def owned(each):
        newcomer = next(reversed(held[each.name].values()))
        return [meta(body, ownerReferences=owned_by(newcomer)) for body in each.owned]

    held = defaultdict(dict)
    steps = (
        (api.create, lambda each: each.cluster),
        (api.create, lambda each: each.running),
        (offer, lambda each: [b for b in each.running if b["kind"] == "PersistentVolume"]),
        (delete, lambda each: each.terminating),
        (api.create, lambda each: [each.pod]),
        (api.create, owned),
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
    candidates = [c for each in cluster.workloads.values() for c in survey(cluster, each)[0]]
    if not candidates:  # A claim is not ready.
        return set(), set(), set()
    [candidate], fit = candidates, Fit(cluster, ClusterMemo())
    accepted = {cluster.nodes.at(row).name for row in np.flatnonzero(fit.roomy(candidate))}
    chosen = {each.placements[0].node for each in decisions if isinstance(each, Placed)}
    return accepted, chosen, {each.text for each in fit.obstacles(candidate)}


def test_we_accept_the_nodes_that_kube_scheduler_accepts_and_choose_one_of_them():
    with Lab() as lab:  # Its own, because removing so many namespaces takes longer.
        held = create(
            lab.api, [make(n) for n in range(CASES) for make in (case, with_volumes.case)]
        )
        with accepted_nodes(lab) as theirs:
            said = eventually(lambda: refusals(lab.api), timeout_s=60 + CASES, interval_s=1)

    differences, outcomes = [], Counter()
    for name, bodies in held.items():
        [uid] = (b["metadata"]["uid"] for b in bodies if b["metadata"]["name"] == "newcomer")
        accepted, chosen, obstacles = reckon(bodies)
        expected = theirs.get(uid, set())
        if accepted != expected or bool(chosen) != bool(expected) or not chosen <= expected:
            differences.append(f"{name}: we choose {chosen} of {accepted}; {expected}, {said[uid]}")
        outcomes[name[0], "placed" if chosen else "pending"] += 1
        outcomes.update(
            k for k, text in WORDS.items() if k in " ".join(obstacles) and text in said[uid]
        )
    print(outcomes)
    assert not differences, "\n".join(differences)
    assert min(outcomes[kind, end] for kind in "cv" for end in ("placed", "pending")) > CASES // 4
    assert all(outcomes[text] for text in WORDS), "a rule never came up, or is worded otherwise"
