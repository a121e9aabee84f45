"""A round's trials, one for each cluster that it looks at."""

from contextlib import ExitStack

from reckon.engine.memo import Memo
from reckon.engine.trial import Trial
from reckon.projections.cluster import Cluster


class Trials(ExitStack):
    """All stay open until the round ends, since a federation's clusters charge one ledger."""

    def __init__(self, memo: Memo, round: int) -> None:
        super().__init__()
        self.round = round
        self._memo = memo
        self._open: dict[str, Trial] = {}

    def of(self, cluster: Cluster) -> Trial:
        if cluster.name not in self._open:
            trial = self.enter_context(Trial(cluster, self._memo.of(cluster.name)))
            trial.peers, self._open[cluster.name] = self, trial
        return self._open[cluster.name]
