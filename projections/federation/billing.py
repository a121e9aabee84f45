"""What a federated job wants of its share queue, while it waits in the hub and once it is a guest.

Unlike other work in a share queue it is charged whole, because it is decided on before it has pods.
"""

from collections import Counter

from reckon.projections.quota.prices import spec_price
from reckon.projections.tickets import Ask, Ticket


def wanted_by(ticket: Ticket) -> Counter[str]:
    if ticket.origin:
        return Counter({resource: n for (_, resource), n in ticket.usage().items()})
    asks = ticket.asks if ticket.waiting and not ticket.refusal else ()
    return sum((estimate(ask, ask.count) for ask in asks), Counter[str]())


def estimate(ask: Ask, count: int) -> Counter[str]:
    """Of so many pods, if their claims get their first choices."""
    claims = (spec_price(spec, certain=False) for _, spec in ask.templates)
    return Counter({name: count * n for name, n in sum(claims, Counter(ask.requests)).items()})
