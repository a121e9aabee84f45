"""`why`, `history` and `diff` on a shadow log tell advice from what happened."""

from reckon.audit.diff import diff
from reckon.audit.history import history
from reckon.audit.moment import LATEST, Moment
from reckon.audit.remedies.changes import AddNodes
from reckon.audit.views import VIEWS
from reckon.audit.why import why
from reckon.events.settings import Settings
from reckon.web.answers import Answers
from reckon.web.messages import Question
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import meta, node, pod, sim
from tests.shadow.rivals import Shadowed, binder
from tests.simulated.scenes import manifest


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


def test_no_room_is_said_to_be_held_for_a_would_be_preemptor():
    pods = pod("low", gpus=8, nodeName="a"), pod("urgent", gpus=8, priorityClassName="high")
    run = Shadowed(node("a", 8), PRIORITIES, *pods, settings=Settings(shares=PREEMPT))
    answer = str(why(run.store, "pod/urgent", None, LATEST))
    assert "Reckon would evict default/low." in answer
    listed = [str(list(VIEWS[kind].items(run.cluster))) for kind in ("pending", "pods", "advice")]
    for text in answer, str(history(run.store, "pod/urgent")), *listed:
        assert "It would start once others were evicted for it." in text
        assert "is held" not in text


def test_advice_hides_another_tenants_victim_also_once_its_namespace_has_gone():
    theirs = sim(meta(pod("secret", gpus=8, nodeName="a"), namespace="rival"), delete_at="1m")
    space = sim(manifest("v1", "Namespace", "rival"), delete_at="2m")
    pods = space, theirs, pod("urgent", gpus=8, priorityClassName="high")
    store = Shadowed(node("a", 8), PRIORITIES, *pods, settings=Settings(shares=PREEMPT)).store
    for namespaces, shown in (None, True), (frozenset({"default"}), False):
        told = str(Answers(store).to(Question("objects", {"kind": "advice"}, namespaces)))
        assert ("urgent" in told, "secret" in told, "rival" in told) == (True, shown, shown)
