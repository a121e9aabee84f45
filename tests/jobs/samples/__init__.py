"""A sample job for each adapter. Every module of this package has a list of them, `SAMPLES`."""

import pkgutil
from importlib import import_module
from typing import NamedTuple

SECRET = "a-secret-that-stays-out-of-the-log"


class Sample(NamedTuple):
    # Named `j`, with no labels. It asks only for cpu and memory, has SECRET in a container's env,
    # and no controller acts on it.
    job: dict
    counts: dict  # Of its pod sets, in their order.
    # Merge patches of its status, as its controller would write them.
    running: dict
    idle: dict
    succeeded: dict | None  # None for a kind that never ends.
    failed: dict | None
    others: tuple = ()  # The objects that it names.


def by_kind():
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    samples = (sample for module in modules for sample in module.SAMPLES)
    return {(each.job["apiVersion"], each.job["kind"]): each for each in samples}


def sample_of(adapter):
    return by_kind()[adapter.kind.api_version, adapter.kind.name]


def condition(kind, **fields):
    return {"type": kind, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"} | fields


def pod_template(container="main", **spec):
    resources = {"requests": {"cpu": "1"}}
    env = [{"name": "TOKEN", "value": SECRET}]
    containers = [{"name": container, "image": "busybox", "resources": resources, "env": env}]
    return {"spec": {"restartPolicy": "Never", "containers": containers} | spec}
