"""What the read model must equal: the views of a state that was folded from the log."""

import msgspec

from reckon.audit.privacy import Veil
from reckon.audit.views import VIEWS, View
from reckon.read_model.layout import KINDS
from reckon.web.node_map import map_items

KEPT = {kind: view for kind, view in VIEWS.items() if (view.part or [kind])[0] in KINDS}
KEPT["map"] = View(lambda cluster: map_items(cluster, Veil()), {})


def views_of(state, kinds=KEPT):
    items = {
        kind: [
            {"cluster": c.name} | item for c in state.clusters.values() for item in view.items(c)
        ]
        for kind, view in KEPT.items()
        if kind in kinds
    }
    return msgspec.json.decode(msgspec.json.encode(items))
