"""A control plane that holds a scenario's objects. Every contestant gets the very same one.

The objects are created once, and each run starts new servers on a copy of etcd's files.
"""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.contestants import reckon
from tests.lab import Json, Lab, eventually

QUIET_S = 0.25
QUIET_SHARE = 0.15  # Of a core.
LONGEST_SETTLING_S = 20

_prepared: dict[str, TemporaryDirectory] = {}


@contextmanager
def stage(title: str, objects: Callable[[], Iterable[Json]]) -> Iterator[Lab]:
    """The same title must mean the same objects."""
    if title not in _prepared:
        _prepared[title] = _prepare(objects())
    with TemporaryDirectory(prefix="reckon-bench-") as folder:
        shutil.copytree(Path(_prepared[title].name, "etcd"), Path(folder, "etcd"))
        with Lab(folder=Path(folder)) as lab:
            _warm_up(lab)
            yield lab


def _prepare(objects: Iterable[Json]) -> TemporaryDirectory:
    folder = TemporaryDirectory(prefix="reckon-bench-")
    with Lab(folder=Path(folder.name)) as lab:
        reckon("install", "--kubeconfig", lab.kubeconfig)
        lab.api.create_all(objects)
    return folder


def _warm_up(lab: Lab) -> None:
    """An API server that has just started is still filling its caches, a CRD's only on demand."""
    for crd in lab.api.list("CustomResourceDefinition"):
        kind = f"{crd['spec']['names']['kind']}.{crd['spec']['group']}"
        eventually(lambda kind=kind: lab.api.list(kind, limit=1) is not None)
    for _ in range(int(LONGEST_SETTLING_S / QUIET_S)):
        before = lab.cpu_s()
        time.sleep(QUIET_S)
        if lab.cpu_s() - before < QUIET_SHARE * QUIET_S:
            return
