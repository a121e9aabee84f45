"""What a template's pods will be like, with the labels that their controller has yet to add.

To miss a label or to invent one is equally bad: the job either waits for ever, or gets quota for
seats that its pods cannot take.
"""

from collections.abc import Iterator, Sequence

from reckon.connectors.dialects import pod_wire as wire
from reckon.connectors.dialects.neighbours import neighbour_rules
from reckon.connectors.dialects.wire import Meta, OwnerReference, labels
from reckon.connectors.kinds import JOB
from reckon.events.neighbours import Likeness
from reckon.events.values import Operator

_WITHOUT_DOMAIN = ("job-name", "spark-app-name", "spark-role")
_FIRST = "0"


def template_likeness(
    spec: wire.PodSpec,
    meta: Meta,
    job: str,
    siblings: Sequence[wire.PodSpec],
    controller: OwnerReference | None,
) -> Likeness | None:
    """`meta` has the role for its name. `siblings` are all the job's templates."""
    own = dict(meta.labels)
    for sibling in siblings:
        for key, value in _implied(sibling, job, meta.name):
            own.setdefault(key, value)
    # A job and its Workload must agree on their rules, and only the latter has this controller.
    rules = neighbour_rules(spec, meta.namespace, own)
    own = _of_batch_job(controller) | own
    return Likeness(meta.namespace, labels(own), rules) if own or rules else None


def _of_batch_job(owner: OwnerReference | None) -> dict[str, str]:
    if owner is None or (owner.api_version, owner.kind) != (JOB.api_version, JOB.name):
        return {}
    named = {"job-name": owner.name, "controller-uid": owner.uid}
    return named | {f"batch.kubernetes.io/{key}": value for key, value in named.items()}


def _implied(spec: wire.PodSpec, job: str, role: str) -> Iterator[tuple[str, str]]:
    """The labels that its rules would make no sense without."""
    for rule in _selecting(spec):
        yield from ((key, value) for key, value in _wanted(rule) if value.lower() in (job, role))
        yield from ((key, job) for key in (*rule.match_label_keys, *rule.mismatch_label_keys))
    # To be drawn to the first of one's own pods comes to being drawn to them all.
    for term in spec.affinity.pod_affinity.required if spec.affinity.pod_affinity else ():
        yield from ((k, v) for k, v in _wanted(term) if k.endswith("-index") and v == _FIRST)


def _selecting(spec: wire.PodSpec) -> Iterator[wire.Selecting]:
    for side in filter(None, (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity)):
        yield from side.required
        yield from (each.pod_affinity_term for each in side.preferred)
    yield from spec.topology_spread_constraints


def _wanted(rule: wire.Selecting) -> Iterator[tuple[str, str]]:
    for each in rule.label_selector.requirements() if rule.label_selector else ():
        if each.operator is Operator.IN and _may_be_generated(each.key):
            yield from ((each.key, value) for value in each.values)


def _may_be_generated(key: str) -> bool:
    """Controllers label under their own domains. People write `app`, or its long forms."""
    return key in _WITHOUT_DOMAIN or ("/" in key and not key.startswith("app.kubernetes.io/"))
