"""`why`, `history` and `diff` on a shadow log tell advice from what happened."""

from reckon.audit.changes import AddNodes
from reckon.audit.diff import diff
from reckon.audit.history import history
from reckon.audit.moment import LATEST, Moment
from reckon.audit.why import why
from tests.scenario import node, pod
from tests.shadow.rivals import Shadowed, binder


def test_advice_is_never_told_as_what_happened():
    objects = node("a", 8), node("b", 8), pod("p", gpus=8), pod("q", gpus=8), pod("r", gpus=8)
    store = Shadowed(*objects, rival=binder((60, "p", "b"), (60, "q", "a"))).store
    told = history(store, "pod/p").entries
    assert "Advice only, not carried out: pod default/p was placed on a." in [e.text for e in told]
    (bound,) = (each for each in told if "was bound to b" in each.text)
    assert bound.links == []
    assert "Reckon did not put it there" in str(why(store, "pod/p", None, LATEST))
    assert "Reckon would start" in str(why(store, "pod/p", None, Moment(round=bound.round - 1)))
    (wait,) = why(store, "pod/r", None, LATEST).waits
    assert wait.alternatives[-1].changes == (AddNodes(1, "a"),)
    changed = diff(store, Moment(round=bound.round - 1), LATEST, kind="pod").changes
    assert [each.name for each in changed] == ["p", "q"]
