"""Defaults and refusals for the kinds that hold a pod template."""

from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import LabelSelector, read
from reckon.connectors.simulated.api import shapes
from reckon.connectors.simulated.api.pods import default_template
from reckon.connectors.simulated.api.refusals import InvalidError, checked, refuse_changes
from reckon.connectors.simulated.objects import dig
from reckon.projections.matching import meets_all

_FIXED_IN_A_JOB = ("selector", "completionMode", "podFailurePolicy", "managedBy")
_MUTABLE_WHILE_SUSPENDED = ("nodeSelector", "affinity", "tolerations", "schedulingGates")


def default_replicated(workload: Json) -> None:
    spec = workload["spec"]
    spec.setdefault("replicas", 1)
    _default_template(spec["template"])
    selector = read(spec.get("selector", {}), LabelSelector)
    if not meets_all(spec["template"]["metadata"].get("labels", {}), selector.requirements()):
        raise InvalidError("does not match the template's labels", ("spec", "selector"))


def default_job(job: Json) -> None:
    spec = job["spec"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    spec.setdefault("parallelism", 1)
    spec.setdefault("backoffLimit", 2**31 - 1 if "backoffLimitPerIndex" in spec else 6)
    spec.setdefault("suspend", False)
    replaced_when = "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed"
    spec.setdefault("podReplacementPolicy", replaced_when)
    if spec.setdefault("completionMode", "NonIndexed") == "Indexed" and "completions" not in spec:
        raise InvalidError("an Indexed Job needs completions", ("spec", "completionMode"))
    _default_template(spec["template"])


def _default_template(template: Json) -> None:
    template.setdefault("metadata", {})
    try:
        checked(partial(read, shape=shapes.Pod), template)
        default_template(template["spec"])
    except InvalidError as error:
        raise error.within("spec", "template") from None


def check_replicated_update(old: Json, new: Json) -> None:
    _refuse_changes_to(("selector", "podManagementPolicy"), old, new)


def check_job_update(old: Json, new: Json) -> None:
    _refuse_changes_to(_FIXED_IN_A_JOB, old, new)
    spec = new["spec"]
    if spec["completionMode"] != "Indexed" or spec["completions"] != spec["parallelism"]:
        _refuse_changes_to(("completions",), old, new)
    before, after, path = old["spec"]["template"], spec["template"], ("spec", "template")
    if old["spec"]["suspend"] and not dig(old, "status", "active"):
        refuse_changes(before["spec"], after["spec"], (*path, "spec"), _MUTABLE_WHILE_SUSPENDED)
    else:
        refuse_changes(before, after, path)


def _refuse_changes_to(fields: tuple[str, ...], old: Json, new: Json) -> None:
    before, after = ({field: obj["spec"].get(field) for field in fields} for obj in (old, new))
    refuse_changes(before, after, ("spec",))
