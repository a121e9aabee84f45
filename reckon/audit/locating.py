"""Finding what `why` is asked about: at the moment that is asked for, or else where it last was."""

from typing import NamedTuple

from reckon.audit.entries import Entry
from reckon.audit.hindsight import Departure, departures
from reckon.audit.jobs import JOB_KINDS
from reckon.audit.moment import Moment, replay_at
from reckon.audit.privacy import Veil
from reckon.audit.subjects import Subject, find_subjects
from reckon.connectors.input_error import InputError
from reckon.events.log import Store
from reckon.replay import Replay

MOST_SEARCHED = 4  # Stretches of the log, for an earlier object with a living one's name.
_UNLOGGED = ". A job that names no queue is known only while it has pods"


class Located(NamedTuple):
    round: int  # These two are of the moment that was asked for.
    time_ms: int
    replay: Replay  # At that moment or, if it is gone, just before it went.
    subject: Subject
    gone: Entry | None = None
    namesake: Entry | None = None


def locate(
    store: Store,
    kind: str,
    name: str,
    namespace: str | None,
    moment: Moment,
    veil: Veil,
    cluster: str | None = None,
) -> Located:
    reference, replay = f"{kind}/{name}", replay_at(store, moment)
    round, time_ms = replay.state.round, replay.state.now.time_ms
    until = Moment(round=round)
    if subject := _living(replay, kind, name, namespace, veil, cluster):
        lasting = subject.queues or kind == "cluster"
        namesake = None if lasting else _namesake(store, reference, subject, until)
        return Located(round, time_ms, replay, subject, None, namesake)
    for found in departures(store, reference, namespace, until, veil.may_see):
        places = {(each.entry.cluster, each.object.namespace) for each in found}
        place = _only(reference, _among(replay, sorted(places), cluster), namespace)
        there = [each for each in found if (each.entry.cluster, each.object.namespace) == place]
        # The most is known just before it goes itself, though its pods may outlast it.
        for entry, _ in (*filter(_is_its_own, there), *there)[:2] if place else ():
            replay = replay_at(store, Moment(round=entry.round - 1))
            if subject := _living(replay, kind, name, place and place[1], veil, cluster):
                return Located(round, time_ms, replay, subject, entry)
        if place:
            raise InputError(
                f"{reference} went in round {there[0].entry.round}, and no round was decided with"
                " it; see reckon history"
            )
    where = f" in namespace {namespace}" if namespace else ""
    where += f" in cluster {cluster}" if cluster else ""
    hint = _UNLOGGED if kind in JOB_KINDS and kind != "vcjob" else ""
    raise InputError(f"there is no {reference}{where} at round {round}, nor before it{hint}")


def _living(
    replay: Replay, kind: str, name: str, namespace: str | None, veil: Veil, cluster: str | None
) -> Subject | None:
    veil.learn_state(replay.state)
    veil.learn_past(replay.past)
    found = {
        (each.cluster.name, each.namespace): each
        for each in find_subjects(replay.state, replay.past, kind, name)
        if not veil.hides(each.namespace)
    }
    pooled = (
        any(each.queues for each in found.values()) and cluster in replay.state.federation.members
    )
    places = _among(replay, list(found), None if pooled or kind == "cluster" else cluster)
    place = _only(f"{kind}/{name}", places, namespace)
    return found[place] if place else None


def _among(
    replay: Replay, places: list[tuple[str, str]], cluster: str | None
) -> list[tuple[str, str]]:
    """Unless a cluster is named, the hub's object stands for its namesakes in the members."""
    if cluster:
        return [each for each in places if each[0] == cluster]
    federation = replay.state.federation
    hub = federation.hub.name if federation.hub else ""
    return [e for e in places if not (e[0] in federation.members and (hub, e[1]) in places)]


def _only(
    reference: str, places: list[tuple[str, str]], namespace: str | None
) -> tuple[str, str] | None:
    """Of clusters with namespaces."""
    here = [each for each in places if each[1] in ("", namespace or "default")]
    places = here if here or namespace else places
    if len(places) > 1:
        where = ", ".join(f"{namespace} in {cluster}" for cluster, namespace in places)
        option = "-n" if len({cluster for cluster, _ in places}) == 1 else "-n or --cluster"
        raise InputError(f"there is more than one {reference} ({where}); choose with {option}")
    return places[0] if places else None


def _is_its_own(departure: Departure) -> bool:
    return departure.object == departure.entry.objects[0]


def _namesake(store: Store, reference: str, subject: Subject, until: Moment) -> Entry | None:
    live = subject.cluster.objects.values()
    name = reference.partition("/")[2]
    if not any(each.name == name for each in live):  # Only its pods are left, so it is no namesake.
        return None
    found = departures(store, reference, subject.namespace, until, None, MOST_SEARCHED)
    own = (each.entry for stretch in found for each in stretch if _is_its_own(each))
    return next((each for each in own if each.cluster == subject.cluster.name), None)
