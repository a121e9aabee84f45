"""Documents that stand for another controller's answer: they have a status, and no spec.

Their object may be one that Reckon makes, so it need not be in the input.
"""

from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import workload_wire
from reckon.connectors.dialects.kueue.provisioning import RequestStatus
from reckon.connectors.dialects.wire import read, timestamp
from reckon.connectors.kinds import ADMISSION_CHECK, PROVISIONING_REQUEST, WORKLOAD
from reckon.connectors.simulated.annotations import AT, scripted
from reckon.connectors.simulated.api.refusals import InvalidError, checked
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.objects import name_of, namespace_of
from reckon.connectors.simulated.scenario.entries import Entry

_SHAPES: dict[object, type] = {
    WORKLOAD: workload_wire.Status,
    PROVISIONING_REQUEST: RequestStatus,
    ADMISSION_CHECK: RequestStatus,  # Conditions are all that it has.
}
# Lists that several controllers share: what tells entries apart, and what says how they stand.
_KEYED = {"admissionChecks": ("name", "state"), "conditions": ("type", "status")}
_STATES = ("Pending", "Ready", "Retry", "Rejected")


def is_answer(entry: Entry) -> bool:
    body = entry.body
    bare = entry.kind in _SHAPES and "status" in body and "spec" not in body
    return bare and scripted(body, AT) is not None


def check_answer(entry: Entry) -> None:
    status = entry.body["status"]
    try:
        checked(partial(read, shape=_SHAPES[entry.kind]), status)
    except InvalidError as error:
        raise error.within("status") from None
    for index, each in enumerate(
        status.get("admissionChecks", ()) if entry.kind == WORKLOAD else ()
    ):
        if each.get("state") not in _STATES:
            path = ("status", "admissionChecks", index, "state")
            raise InvalidError(f"expected one of {', '.join(_STATES)}", path)


def give_answer(server: ApiServer, entry: Entry) -> None:
    current = server.store.get(*entry.key)
    if current is None:
        near = (obj for obj in server.store.all(entry.kind) if namespace_of(obj) == entry.key[1])
        names = ", ".join(list(map(name_of, near))[:5]) or "none"
        cause = f"has only a status, and there is no such object by then (there are: {names})"
        raise InvalidError(cause, ("metadata", "name"))
    status, given = current.get("status", {}), entry.body["status"]
    lists = {
        field: _merged(status.get(field, ()), given[field], *keys, timestamp(server.now_ms()))
        for field, keys in _KEYED.items()
        if given.get(field) and (field == "conditions" or entry.kind == WORKLOAD)
    }
    server.update(entry.kind, current, current | {"status": status | given | lists})


def _merged(old: list[Json], given: list[Json], key: str, state: str, now: str) -> list[Json]:
    entries = {each[key]: each for each in old}
    for each in given:
        before = entries.get(each[key], {})
        if before.get(state) != each.get(state):
            kept = {name: before[name] for name in ("retryCount",) if name in before}
            before = kept | {"message": "", "lastTransitionTime": now}
        entries[each[key]] = before | each
    return list(entries.values())
