"""What is to be otherwise: quotas, nodes, the configuration, and any manifests."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from typing import TypeVar

from msgspec.structs import replace

from reckon.configuration import read_settings
from reckon.connectors import kinds
from reckon.connectors.dialects.quantity import in_units, parse_quantity
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document, read_documents
from reckon.connectors.simulated.api.admission import HOSTNAME
from reckon.connectors.simulated.api.names import derived_uid
from reckon.connectors.simulated.scenario.entries import sort_documents
from reckon.events.devices import Reach, SliceSeen
from reckon.events.observations import NodeSeen, PodSeen, Seen
from reckon.events.queues import CohortSeen, QuotaQueueSeen, ShareQueueSeen
from reckon.events.settings import Settings
from reckon.events.values import Labels, Resources
from reckon.whatif import members
from reckon.whatif.pools import growing_pool
from reckon.whatif.script import Cue, Script
from reckon.whatif.troupe import Troupe

MOST_NEW_NODES = 10_000
_QUOTA = re.compile(r"(?P<queue>[^:/=]+)(?:/(?P<part>[^:=]+))?:(?P<resource>[^:=]+)=(?P<amount>.+)")
_SHARES = ("deserved", "capability", "guarantee")
T = TypeVar("T")


@dataclass(frozen=True)
class Changes:
    """The texts are as the command line takes them."""

    settings: Settings | None = None
    quotas: Sequence[str] = ()
    add_nodes: Sequence[str] = ()
    remove_nodes: Sequence[str] = ()
    documents: Sequence[Document] = ()
    grow_nodes: Sequence[str] = ()
    lose_clusters: Sequence[str] = ()
    drain_clusters: Sequence[str] = ()
    add_clusters: Sequence[str] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())


def read_changes(
    config: Sequence[str] = (),
    quotas: Sequence[str] = (),
    add_nodes: Sequence[str] = (),
    remove_nodes: Sequence[str] = (),
    apply: Sequence[str] = (),
    grow_nodes: Sequence[str] = (),
    lose_clusters: Sequence[str] = (),
    drain_clusters: Sequence[str] = (),
    add_clusters: Sequence[str] = (),
) -> Changes:
    of_members = lose_clusters, drain_clusters, add_clusters
    for given in (config, quotas, add_nodes, remove_nodes, apply, grow_nodes, *of_members):
        if isinstance(given, str):
            raise InputError(f"changes come in lists: write [{given!r}]")
    documents = read_documents(list(apply)) if apply else []
    if apply and not sort_documents(documents).entries:
        raise InputError(f"--apply: nothing in {', '.join(apply)} matters to scheduling")
    settings = read_settings(config) if config else None
    return Changes(settings, quotas, add_nodes, remove_nodes, documents, grow_nodes, *of_members)


def changed(
    troupe: Troupe, changes: Changes, cluster: str | None
) -> tuple[Troupe, Changes, list[str]]:
    """With the changes that are left to play, and a sentence for each of them all.

    Each also holds against what the record does later. Nodes are looked for in `cluster`, if given.
    """
    scripts = {name: with_fields(e, cues=list(e.cues)) for name, e in troupe.scripts.items()}
    near = {cluster: scripts[cluster]} if cluster else dict(scripts)
    troupe = with_fields(troupe, scripts=scripts, presence=dict(troupe.presence))
    said = [_wherever(scripts, _set_quota, text).popitem()[1] for text in changes.quotas]
    said += (_in_one(near, _add_nodes, text) for text in changes.add_nodes)
    for text in changes.remove_nodes:
        removed = _wherever(near, _remove_nodes, text).items()
        said += (f"{each} in {name}" if troupe.members else each for name, each in removed)
    pools = [_in_one(near, growing_pool, text) for text in changes.grow_nodes]
    said += (members.add(troupe, text) for text in changes.add_clusters)
    said += (members.drain(troupe, text) for text in changes.drain_clusters)
    said += (members.lose(troupe, text) for text in changes.lose_clusters)
    said += (sentence for _, sentence in pools)
    said += ["another configuration"] * bool(changes.settings)
    said += (f"{source} applied" for source in dict.fromkeys(d.source for d in changes.documents))
    documents = [*(document for document, _ in pools), *changes.documents]
    return troupe, with_fields(changes, documents=documents), said


def _wherever(
    scripts: dict[str, Script], change: Callable[[Script, str], T], text: str
) -> dict[str, T]:
    """In each cluster that has what the text names. That none has it is an error."""
    done, errors = {}, []
    for name, script in scripts.items():
        try:
            done[name] = change(script, text)
        except InputError as error:
            errors.append(error)
    if not done:
        raise errors[0]
    return done


def _in_one(scripts: dict[str, Script], change: Callable[[Script, str], T], text: str) -> T:
    if len(done := _wherever(scripts, change, text)) > 1:
        raise InputError(f"{text}: {' and '.join(done)} have such a node; choose with --cluster")
    return done.popitem()[1]


def _set_quota(script: Script, text: str) -> str:
    form = _QUOTA.fullmatch(text)
    if form is None:
        raise InputError(f"--quota {text!r}: write it like research:nvidia.com/gpu=16")
    name, part, resource = form["queue"], form["part"], form["resource"]
    try:
        amount = in_units(resource, parse_quantity(form["amount"]).nanos)
        if amount < 0:
            raise ValueError("a quota cannot be negative")
        queue = _queue(script, name)
        part = _part(queue, part, resource)
    except ValueError as error:
        raise InputError(f"--quota {text}: {error}") from None

    def edit(seen: Seen) -> Seen:
        same = type(seen) is type(queue) and seen.name == name
        return _with_quota(seen, part, resource, amount) if same else seen

    script.edit(edit)
    what = part if isinstance(queue, ShareQueueSeen) else f"quota in flavor {part}"
    return f"{name}'s {what} set to {form['amount']} {resource}"


def _queue(script: Script, name: str) -> ShareQueueSeen | QuotaQueueSeen | CohortSeen:
    for event in (QuotaQueueSeen, CohortSeen, ShareQueueSeen):
        for seen in script.last.values():
            if isinstance(seen, event) and seen.name == name:
                return seen
    raise ValueError(f"there is no ClusterQueue, Cohort or Queue named {name}")


def _part(
    queue: ShareQueueSeen | QuotaQueueSeen | CohortSeen, part: str | None, resource: str
) -> str:
    if isinstance(queue, ShareQueueSeen):
        if part not in (None, *_SHARES):
            raise ValueError(f"a Queue has {', '.join(_SHARES)}, and no {part}")
        return part or ("deserved" if resource in queue.deserved else "capability")
    flavors = [f.flavor for g in queue.groups if resource in g.resources for f in g.flavors]
    if not flavors:
        raise ValueError(f"{queue.name} has no quota for {resource}; add one with --apply")
    if part is None and len(flavors) == 1:
        return flavors[0]
    if part is None or part not in flavors:
        raise ValueError(f"name a flavor after the queue and a slash: {', '.join(flavors)}")
    return part


def _with_quota(queue: Seen, part: str, resource: str, amount: int) -> Seen:
    if isinstance(queue, ShareQueueSeen):
        amounts = Resources(sorted((getattr(queue, part) | {resource: amount}).items()))
        return replace(queue, **{part: amounts})
    assert isinstance(queue, QuotaQueueSeen | CohortSeen)
    groups = []
    for group in queue.groups:
        flavors = []
        for flavor in group.flavors:
            quotas = (
                replace(each, nominal=amount)
                if (flavor.flavor, each.resource) == (part, resource)
                else each
                for each in flavor.quotas
            )
            flavors.append(replace(flavor, quotas=tuple(quotas)))
        groups.append(replace(group, flavors=tuple(flavors)))
    return replace(queue, groups=tuple(groups))


def _add_nodes(script: Script, text: str) -> str:
    name, _, number = text.rpartition("=") if "=" in text else (text, "", "1")
    if not re.fullmatch(r"[0-9]{1,9}", number) or not 0 < int(number) <= MOST_NEW_NODES:
        raise InputError(f"--add-nodes {text}: write NODE=COUNT, with 1 to {MOST_NEW_NODES:,}")
    model = next((each for each in _nodes(script) if each.name == name), None)
    if model is None:
        raise InputError(f"--add-nodes {text}: there is no node {name} to copy")
    taken = {each.name for each in _nodes(script)}
    taken |= {cue.after.name for cue in script.cues if isinstance(cue.after, NodeSeen)}
    names = (f"{name}-new-{index}" for index in range(len(taken) + int(number)))
    parts = _parts_of(script, name)
    for new in [each for each in names if each not in taken][: int(number)]:
        script.cues[:0] = (Cue(script.fork.time_ms, None, e) for e in _copies(model, parts, new))
    return f"{number} more node{'s' * (int(number) > 1)} like {name}"


def _nodes(script: Script) -> list[NodeSeen]:
    return [each for each in script.first.values() if isinstance(each, NodeSeen)]


def _parts_of(script: Script, node: str) -> list[SliceSeen | PodSeen]:
    """Its devices, and the pods that every such node has."""
    there = any(isinstance(e, NodeSeen) and e.name == node for e in script.standing.values())
    slices = [e for e in (script.standing if there else {}).values() if _is_slice_of(e, {node})]
    slices = slices or [e for e in script.last.values() if _is_slice_of(e, {node})]
    daemons = (
        each
        for each in script.standing.values()
        if isinstance(each, PodSeen) and each.node == node and not each.claims
        if each.controller and each.controller.kind == kinds.DAEMON_SET.name
    )
    return [*(each for each in slices if isinstance(each, SliceSeen)), *daemons]


def _is_slice_of(seen: Seen, nodes: set[str]) -> bool:
    return isinstance(seen, SliceSeen) and seen.reach is not None and seen.reach.node in nodes


def _copies(model: NodeSeen, parts: list[SliceSeen | PodSeen], name: str) -> Iterator[Seen]:
    suffix = name.removeprefix(model.name)
    yield replace(
        model,
        uid=derived_uid(model.uid, name),
        name=name,
        labels=Labels(sorted((model.labels | {HOSTNAME: name}).items())),
        cordoned=False,
        cards=tuple(replace(card, uuid=card.uuid + suffix) for card in model.cards),
    )
    for part in parts:
        copied = replace(part, uid=derived_uid(part.uid, name), name=part.name + suffix)
        if isinstance(copied, SliceSeen):
            yield replace(copied, pool=copied.pool + suffix, reach=Reach(node=name))
        else:
            yield replace(copied, node=name)


def _remove_nodes(script: Script, text: str) -> str:
    wanted = dict(term.partition("=")[::2] for term in text.split(",")) if "=" in text else None
    names = {
        each.name
        for each in _nodes(script)
        if (
            each.name in text.split(",")
            if wanted is None
            else wanted.items() <= each.labels.items()
        )
    }
    if missing := [] if wanted else [each for each in text.split(",") if each not in names]:
        raise InputError(f"--remove-nodes {text}: there is no node {missing[0]!r}")
    if not names:
        raise InputError(f"--remove-nodes {text}: no node has these labels")

    def edit(seen: Seen) -> Seen | None:
        goes = (isinstance(seen, NodeSeen) and seen.name in names) or _is_slice_of(seen, names)
        return None if goes else seen

    script.edit(edit)
    return f"{len(names)} node{'s' * (len(names) > 1)} removed ({text})"
