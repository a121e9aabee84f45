"""`python -m tests.golden.record NAME [PYTEST ARGUMENTS]`: add a set of golden logs.

Add one with each release. A set is never written again, nor edited, once it has been released.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from reckon.audit.moment import Moment
from reckon.audit.verification import verify
from reckon.events.log import OBSERVED, Writer
from reckon.events.observations import Listed
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.events.volumes import StorageDenialSeen
from reckon.scheduler import Scheduler
from reckon.snapshots import pruning, taking
from reckon.snapshots.copying import copy_log
from tests.golden.facts import SETS, exports, facts
from tests.golden.harvest import TYPES, Harvest
from tests.scenario import gang, node, play, pod, sim
from tests.shadow.rivals import Shadowed, binder
from tests.simulated.scenes import manifest

HARVEST_SECONDS = 900
SCENARIOS = ("-q", "-m", "not slow and not cluster", "--ignore", str(SETS))


def policies() -> list[dict]:
    """Kinds that few scenarios have."""
    target = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "name": "team"}
    command = manifest("bus.volcano.sh/v1alpha1", "Command", "close", action="CloseQueue")
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "a"}}}
    limits = [{"type": "Container", "max": {"cpu": "32"}}]
    return [
        manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox"),
        manifest("v1", "ResourceQuota", "cap", spec={"hard": {"requests.cpu": "100"}}),
        manifest("v1", "LimitRange", "limits", spec={"limits": limits}),
        manifest("policy/v1", "PodDisruptionBudget", "budget", spec=budget),
        manifest(target["apiVersion"], "Queue", "team", spec={"weight": 1}),
        command | {"target": target},
    ]


def write_special_logs(folder: Path) -> None:
    """One with snapshots, its pruned copy with the archive, a shadow's, and one with a denial."""
    waves = [gang(f"wave-{n}", 2, gpus=4, script={"at": f"{n}m", "run": "90s"}) for n in range(5)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(taking, "FEWEST_EVENTS", 25)
        patch.setattr(taking, "EVENTS_PER_OBJECT", 0)
        run = play(node("a", 8), policies(), *waves, sim(pod("last", gpus=1), at="6m"))
    with (
        SqliteStore(folder / "snapshots.db", writable=True) as whole,
        SqliteStore(folder / "pruned.db", writable=True) as pruned,
        SqliteStore(folder / "archive.db", writable=True) as archive,
    ):
        copy_log(run.store, whole)
        copy_log(run.store, pruned)
        pruning.prune(pruned, Moment(round=run.state.round * 2 // 3), archive)
    objects = node("a", 8), gang("train", 2, gpus=8), pod("small", gpus=1)
    shadowed = Shadowed(*objects, rival=binder((5, "train-0", "a")))
    with SqliteStore(folder / "shadow.db", writable=True) as shadow:
        copy_log(shadowed.store, shadow)
    with SqliteStore(folder / "denied.db", writable=True) as denied:
        denial = StorageDenialSeen("denied/CSINode.storage.k8s.io", "csinodes")
        Writer(denied, OBSERVED + "default").append([denial, Listed("")])
        Scheduler(denied, Settings()).round(run.state.now.time_ms)


def pack(folder: Path, name: str) -> None:
    """Beside each log go the facts that today's code reads from it."""
    met = set()
    for log in sorted(folder.glob("*.db")):
        with SqliteStore(log, writable=False) as store:
            assert verify(store).problem == ""
        found = facts(log)
        met |= {event["type"] for stream in found["streams"].values() for event in stream}
        log.with_suffix(".json").write_text(json.dumps(found))
    exports(folder / "snapshots.db", folder)
    with tarfile.open(SETS / f"{name}.tar.xz", "x:xz") as packed:
        for path in sorted(folder.iterdir()):
            if path.suffix in (".db", ".json", ".jsonl", ".avro", ".csv"):
                packed.add(path, path.name)
    print("Event types that no log holds:", ", ".join(sorted(TYPES - met)) or "none")


def main(name: str, *arguments: str) -> None:
    if (SETS / f"{name}.tar.xz").exists():
        sys.exit(f"the set {name} exists, and is never written again")
    with tempfile.TemporaryDirectory() as found, tempfile.TemporaryDirectory() as kept:
        harvest = Harvest(Path(found), HARVEST_SECONDS)
        pytest.main([*SCENARIOS, *arguments], [harvest])
        harvest.fewest(Path(kept))
        write_special_logs(Path(kept))
        pack(Path(kept), name)


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
