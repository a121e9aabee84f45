"""A device's taints: its driver's, and those of the DeviceTaintRules that select it."""

from reckon.engine.devices.cel import Fault, Selectors
from reckon.events.devices import TaintTarget
from reckon.events.values import Taint
from reckon.projections.devices import Devices
from reckon.projections.devices.catalog import Offer


def taints_of(devices: Devices, selectors: Selectors, offer: Offer) -> tuple[Taint, ...]:
    if not devices.taint_rules:
        return offer.device.taints
    selecting = [
        rule
        for rule in devices.taint_rules.values()
        if rule.target and _selects(devices, selectors, rule.target, offer)
    ]
    selecting.sort(key=lambda rule: rule.name)
    return offer.device.taints + tuple(rule.taint for rule in selecting)


def spell_taint(taint: Taint) -> str:
    return f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"


def _selects(devices: Devices, selectors: Selectors, target: TaintTarget, offer: Offer) -> bool:
    """A selector that fails on a device passes it over, as in Kubernetes. One that we cannot
    compile selects it, since an administrator's fence must not be ignored."""
    driver, pool, name = offer.key
    if target.device not in ("", name) or target.pool not in ("", pool):
        return False
    if target.driver not in ("", driver):
        return False
    expressions = target.selectors
    if target.device_class:
        if target.device_class not in devices.classes:
            return False
        expressions = devices.classes[target.device_class].selectors + expressions
    verdicts = (selectors.verdict(each, driver, offer.device) for each in expressions)
    return all(not v.compiles if isinstance(v, Fault) else v for v in verdicts)
