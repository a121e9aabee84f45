import numpy as np

from benchmarks.bare_engine import BareEngine, nodes
from reckon.engine import scoring


def test_criteria_too_wide_for_one_integer_keep_their_order(monkeypatch):
    engine = BareEngine()
    engine.run(nodes(4))
    cluster, wide = engine.state.cluster("bench"), 2**50
    marks = {"first": np.array([0, wide, wide, wide]), "second": np.array([wide, -wide, 0, 0])}
    monkeypatch.setattr(scoring, "criteria", lambda *_: marks)
    score = scoring.scores(cluster, None, None, np.flatnonzero(cluster.nodes.present))
    assert score.argsort()[::-1].tolist() == [2, 3, 1, 0]
