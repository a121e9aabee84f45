"""What keeps a hub's job out of each member.

The engine's search stops at the first member that will do. This asks them all, in the same way.
"""

from collections.abc import Sequence

from reckon.engine.federation import members
from reckon.engine.federation.search import Offer, Search
from reckon.engine.memo import Memo
from reckon.engine.quota.proposal import Manner
from reckon.engine.trials import Trials
from reckon.events.decisions import Decision, Dispatched
from reckon.events.reasons import Reason
from reckon.projections.workloads import Workload

_FREE_ROOM = Manner(evicts=False, waives=False, whole=True)


def obstacles(workload: Workload, before: Sequence[Decision] = ()) -> dict[str, Reason | str]:
    """By member, in the order in which they are tried: what it lacks there, why the member is not
    open to it, or nothing. `before` are the earlier decisions of the round."""
    ticket, found = workload.ticket, dict[str, Reason | str]()
    if ticket is None or ticket.errand is None or ticket.refusal or workload.account is None:
        return found
    errand, hub = ticket.errand, ticket.errand.cluster
    order = members.in_order(hub, errand, members.federating_check(hub, workload.account, errand))
    if isinstance(order, Reason):
        return found
    with Trials(Memo(), 0) as trials:
        for each in before:
            if isinstance(each, Dispatched):
                trials.of(hub.federation.members[each.cluster]).book(seats=each.seats)
        search = Search(trials, errand, workload, order)
        for stated in order:
            if objection := members.objection(hub, stated, errand, ticket.seen):
                found[stated.name] = objection
            else:
                answer = search.propose(hub.federation.members[stated.name], _FREE_ROOM)
                found[stated.name] = "" if isinstance(answer, Offer) else answer.reason
    return found
