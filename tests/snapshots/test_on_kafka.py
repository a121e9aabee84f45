"""Snapshots, copying and pruning on a store whose offsets are its own for each stream."""

import pytest

from reckon.audit.moment import Moment
from reckon.audit.verification import verify
from reckon.events.errors import Pruned
from reckon.events.log import DECIDED, Reader
from reckon.events.snapshots import base, snapshots
from reckon.log_location import open_log
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.snapshots.copying import copy_log
from reckon.snapshots.pruning import prune

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("cluster")]


def test_a_log_copied_to_kafka_is_pruned_there_and_keeps_its_head(procession, broker):
    url, head = broker.new_log(), verify(procession).head
    with open_log(url, writable=True) as store:
        copy_log(procession, store)
        with open_log(url, writable=False) as other:
            claim_only = Reader(store, DECIDED)
            next(claim_only.records())
            overtaken = Reader(other, DECIDED, claim_only.position)
            prune(store, Moment(round=snapshots(store)[-1].round))
            with pytest.raises(Pruned):
                overtaken.skip_to_end()

    with open_log(url, writable=False) as store, open_log(None, writable=True) as back:
        copy_log(store, back)
        assert base(store).round > 0
        assert [(each.problem, each.head) for each in map(verify, (store, back))] == [
            ("", head)
        ] * 2
        assert keep(Replay.latest(store).state) == keep(Replay.latest(procession).state)
