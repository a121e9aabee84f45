"""What is to be otherwise about a federation's members: one is lost, drained or added."""

from msgspec.structs import replace

from reckon.connectors.dns_names import LABEL
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.api.names import derived_uid
from reckon.events.devices import ClaimSeen, ClaimTemplateSeen
from reckon.events.federation import MemberListSeen, MemberSeen
from reckon.events.observations import GroupSeen, NodeSeen, PodSeen, Seen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob
from reckon.whatif.script import Cue, Script
from reckon.whatif.troupe import Troupe

_WORK = PodSeen | GroupSeen | WorkloadSeen | ClaimSeen | AnyJob


def lose(troupe: Troupe, text: str) -> str:
    """It goes dark at the fork. Its work moves once it is fenced, which may be later."""
    name, _, wait = text.partition(":")
    try:
        wait_ms = parse_duration(wait) if wait else 0
    except ValueError as error:
        raise InputError(f"--lose-cluster {text}: {error}") from None
    _restate(troupe, f"--lose-cluster {text}", name, wait_ms, fenced=True)
    troupe.presence[name] = [(troupe.fork.time_ms, False)]
    troupe.lost |= {name}
    return f"cluster {name} lost, and fenced {f'after {wait}' if wait_ms else 'at once'}"


def drain(troupe: Troupe, name: str) -> str:
    _restate(troupe, f"--drain-cluster {name}", name, 0, drain=True)
    return f"cluster {name} drained"


def add(troupe: Troupe, text: str) -> str:
    """With the nodes, devices, classes and namespaces that its model first had, and no work."""
    name, _, like = text.partition("=")
    option, hub = f"--add-cluster {text}", troupe.main
    if not (like and LABEL.fullmatch(name)):
        raise InputError(f"{option}: write NAME=MEMBER, with a new name such as south")
    if name in troupe.scripts or _objects_of(hub, name):
        raise InputError(f"{option}: there is a cluster {name} already")
    stated, model = _stated(troupe, option, like), troupe.scripts[like]
    equipped = any(isinstance(each, NodeSeen) for each in model.standing.values())
    kept = (
        replace(each, uid=derived_uid(each.uid, name))
        for each in (model.standing if equipped else model.first).values()
        if not isinstance(each, _WORK)
        if not (isinstance(each, ClaimTemplateSeen) and model.is_made(each))
    )
    objects: dict[str, Seen] = {each.uid: each for each in kept}
    script = Script(model.fork, model.end_ms, objects, dict(objects), dict(objects), sent=hub.sent)
    script.lives.longest_ms = hub.lives.longest_ms
    troupe.scripts[name] = script
    new = MemberSeen(derived_uid(stated.uid, name), name, stated.labels, stated.cost, stated.caps)
    hub.cues.insert(0, Cue(hub.fork.time_ms, None, new))

    def listed(seen: Seen) -> Seen:
        if isinstance(seen, MemberListSeen) and like in seen.members:
            return replace(seen, members=(*seen.members, name))
        return seen

    hub.edit(listed)
    return f"cluster {name} added, like {like}"


def _objects_of(hub: Script, name: str) -> list[MemberSeen]:
    """As they were at the fork, or when they came. The one that counts is the first."""
    found = (e for e in hub.first.values() if isinstance(e, MemberSeen) and e.name == name)
    return sorted(found, key=lambda each: (each.uid not in hub.standing, each.implied))


def _stated(troupe: Troupe, option: str, name: str) -> MemberSeen:
    if name not in troupe.members or not (objects := _objects_of(troupe.main, name)):
        known = ", ".join(each for each in troupe.members if _objects_of(troupe.main, each))
        hint = f"the members are {known}" if known else "the log has no federation"
        raise InputError(f"{option}: there is no member {name!r}; {hint}")
    return objects[0]


def _restate(troupe: Troupe, option: str, name: str, wait_ms: int, **spec: bool) -> None:
    """What the record does to that member after the fork is left out, or it might undo this."""
    hub, stated = troupe.main, _stated(troupe, option, name)
    uids = {each.uid for each in _objects_of(hub, name)}
    hub.cues = [e for e in hub.cues if not any(s and s.uid in uids for s in (e.before, e.after))]
    before = replace(stated, standing=None)
    if stated.uid not in hub.standing:
        hub.cues.insert(0, Cue(hub.fork.time_ms, None, before))
    after = replace(before, implied=False, **spec)
    time_ms = hub.fork.time_ms + wait_ms
    if stated.implied:  # As `reckon cluster` does, it gets an object of our own.
        hub.cues.append(Cue(time_ms, None, replace(after, uid=derived_uid(stated.uid))))
    else:
        hub.cues.append(Cue(time_ms, before, after))
