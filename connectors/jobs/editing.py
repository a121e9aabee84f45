"""A job as it is to be once started, resized or restored. Each function returns a new one.

A start notes what it added in an annotation of the job, in the same write. So the job can be
restored even after its Workload has been deleted, and no Workload needs a finalizer. A job that
Kueue started has no such note, and is restored from its Workload's pod sets.
"""

from bisect import bisect_left
from collections.abc import Sequence
from copy import deepcopy

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.jobs import names, templates
from reckon.connectors.jobs.adapter import Adapter, Find, PodSet
from reckon.connectors.jobs.templates import Additions, Conflict
from reckon.events.jobs import PodSetStart


class _Note(msgspec.Struct, omit_defaults=True):
    added: Additions | None = None
    count: int | None = None  # Its full size,
    running: int | None = None  # and the one that it was given, if it may run with fewer.


def is_altered(job: Json, pod_sets: Sequence[PodSet]) -> bool:
    noted = not names.annotations_of(job).keys().isdisjoint((names.STARTED, names.STOPPING))
    return noted or any(templates.marks(each.template) != Additions() for each in pod_sets)


def started(
    adapter: Adapter, job: Json, find: Find, workload: Json, starts: Sequence[PodSetStart]
) -> Json:
    """Raises `Conflict`."""
    job = restored(adapter, job, find, workload)
    pod_sets = adapter.pod_sets(job, find)
    if len(pod_sets) != len(starts):
        raise Conflict(f"the job has {len(pod_sets)} pod sets, and its Workload {len(starts)}")
    added = {
        pod_set.name: templates.add(pod_set.template, templates.additions_for(workload, start))
        for pod_set, start in zip(pod_sets, starts, strict=True)
    }
    if adapter.write_back:
        adapter.write_back(job, pod_sets, added)
    _write_notes(job, {each.name: _Note(added[each.name], each.count) for each in pod_sets})
    adapter.set_suspended(job, False)
    return resized(adapter, job, find, [start.count for start in starts])


def resized(adapter: Adapter, job: Json, find: Find, allowed: Sequence[int]) -> Json:
    """So that it runs no more than so many pods of each pod set that has a minimum."""
    job, notes = deepcopy(job), _read_notes(job)
    for pod_set, most in zip(adapter.pod_sets(job, find), allowed, strict=True):
        if pod_set.min_count is not None:
            note = notes.setdefault(pod_set.name, _Note())
            note.running = _fit(adapter, job, pod_set, most)
    _write_notes(job, notes)
    return job


def restored(adapter: Adapter, job: Json, find: Find, workload: Json | None) -> Json:
    job, notes = deepcopy(job), _read_notes(job)
    pod_sets = adapter.pod_sets(job, find)
    if not is_altered(job, pod_sets):
        return job
    originals = {each["name"]: each for each in workload["spec"]["podSets"]} if workload else {}
    for pod_set in pod_sets:
        note, original = notes.get(pod_set.name, _Note()), originals.get(pod_set.name)
        if note.added is None and original:
            added = templates.difference(pod_set.template, original["template"])
            for label in adapter.generated_labels:
                added.labels.pop(label, None)
            note = _Note(added, original["count"])
        templates.remove(pod_set.template, note.added or Additions())
        templates.remove(pod_set.template, templates.marks(pod_set.template))
        if adapter.set_count and pod_set.min_count is not None and note.count is not None:
            adapter.set_count(job, pod_set.name, note.count)
    if adapter.write_back:
        adapter.write_back(job, pod_sets, {})
    for key in (names.STARTED, names.STOPPING):
        names.annotations_of(job).pop(key, None)
    return job


def _fit(adapter: Adapter, job: Json, pod_set: PodSet, most: int) -> int:
    """Give it the largest count at which no more than `most` run. Some may be done already."""
    set_count = adapter.set_count
    assert set_count is not None

    def too_many(count: int) -> bool:
        set_count(job, pod_set.name, count)
        return count - adapter.progress(job).reclaimable.get(pod_set.name, 0) > most

    count = max(0, bisect_left(range(pod_set.count + 1), True, key=too_many) - 1)
    set_count(job, pod_set.name, count)
    return count


def _read_notes(job: Json) -> dict[str, _Note]:
    try:
        text = names.annotations_of(job).get(names.STARTED, "{}")
        return msgspec.json.decode(text, type=dict[str, _Note])
    except (msgspec.DecodeError, RecursionError):
        return {}


def _write_notes(job: Json, notes: dict[str, _Note]) -> None:
    text = msgspec.json.encode(notes, order="sorted").decode()
    job["metadata"]["annotations"] = names.annotations_of(job) | {names.STARTED: text}
