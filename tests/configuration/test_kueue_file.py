"""Kueue's Configuration, and the switches in Reckon's own file that stand in for the peers'."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.events.settings import (
    DeviceMapping,
    FairRule,
    Integrations,
    Quotas,
    Settings,
    Shares,
    Usage,
)
from reckon.events.values import Operator, Requirement
from tests.scenario import node, play, pod

NEW = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
OLD = NEW.replace("v1beta2", "v1beta1")
OWN = "apiVersion: reckon.dev/v1alpha1\nkind: Configuration\n"
BOTH = (FairRule.AT_MOST_FINAL, FairRule.BELOW_INITIAL)
RESOURCES = """\
resources:
  excludeResourcePrefixes: [example.com/]
  transformations:
  - input: nvidia.com/mig-2g.10gb
    strategy: Replace
    multiplyBy: cards
    outputs: {gpu-memory: 10Gi, credits: 0.5}
  deviceClassMappings:
  - {name: gpus, deviceClassNames: [a, b]}
  - {name: vram, deviceClassNames: [c], sources: [{counter: {name: memory, driver: d}}]}
  - {name: cores, deviceClassNames: [c], sources: [{capacity: {name: sm, driver: d}}]}
"""


@pytest.mark.parametrize(
    ("texts", "rules"),
    [
        ([NEW], ()),
        ([NEW + "fairSharing: {}"], BOTH),
        ([NEW + "fairSharing: {preemptionStrategies: [LessThanInitialShare]}"], BOTH[1:]),
        ([OLD + "fairSharing: {preemptionStrategies: [LessThanInitialShare]}"], ()),
        ([OLD + "fairSharing: {enable: true}"], BOTH),
        ([OWN + "fairSharing: true", NEW + RESOURCES], BOTH),
        ([OWN + "fairSharing: true", OLD + "fairSharing: {enable: false}"], ()),
        ([NEW + "fairSharing: {}", OWN + "fairSharing: false"], ()),
    ],
)
def test_fair_sharing_is_switched_as_each_file_does_it(load, texts, rules):
    assert load(*texts)[0].quotas.fair_rules == rules


def test_resources_are_read_exactly_and_survive_the_log(load):
    settings, warnings = load(NEW + RESOURCES)
    quotas = play(node("a"), pod("p"), quotas=settings.quotas).state.now.settings.quotas
    (rule,) = quotas.transformations
    assert rule.all_outputs_nano() == {"gpu-memory": 10 * 2**30 * 10**9, "credits": 5 * 10**8}
    assert (rule.replace, rule.multiply_by, warnings) == (True, "cards", [])
    assert quotas.excluded_prefixes == ("example.com/",)
    assert quotas.device_mappings == (
        DeviceMapping("gpus", ("a", "b")),
        DeviceMapping("vram", ("c",), "memory"),
        DeviceMapping("cores", ("c",), "sm"),
    )


def test_usage_and_undeclared_resources(load):
    text = "admissionFairSharing: {usageHalfLifeTime: 1h, resourceWeights: {cpu: 0.25, gpu: 8}}\n"
    settings, _ = load(NEW + text + "resources: {quotaCheckStrategy: IgnoreUndeclared}")
    usage = Usage(3_600_000, 300_000, {"cpu": 250, "gpu": 8000})
    assert settings.quotas == Quotas(usage=usage, ignore_undeclared=True)


def test_other_keys_are_named_and_plumbing_takes_one_line(load):
    text = "health: {}\nwebhook: {port: 1}\nmultiKueue: {}\nfeatureGates: {X: true}\n"
    assert load(NEW + text + "resources: {later: 1}") == (
        Settings(),
        [
            "1.yaml:3: passed over, being for Kueue's own process: health, webhook",
            "1.yaml:5: multiKueue is not honoured",
            "1.yaml:7: resources: later is not honoured",
            "1.yaml:6: featureGates: X is not honoured",
        ],
    )


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (NEW.replace("v1beta2", "v1"), "1: apiVersion: expected config.kueue.x-k8s.io/v1beta2"),
        (NEW + "fairSharing: true", "3: fairSharing: expected `object`"),
        (NEW + "fairSharing: {enable: false}", "3: fairSharing.enable: v1beta2 has no such"),
        (NEW + "fairSharing: {preemptionStrategies: [Any]}", "3: fairSharing.preemptionStr"),
        (NEW + "admissionFairSharing: {usageHalfLifeTime: soon}", "3: admissionFairSharing.usa"),
        (NEW + RESOURCES.replace("10Gi", "10GB"), "9: resources.transformations[0].outputs[gpu-"),
        (NEW + RESOURCES.replace("[a, b]", "[c]"), "12: resources.deviceClassMappings[1].device"),
        (OWN + "requireFit: sometimes", "3: requireFit: 'sometimes' is none of auto, "),
        (OWN + "evictionTimeout: 0", "3: evictionTimeout: must be more than 0"),
    ],
)
def test_a_wrong_value_gets_file_line_and_cause(load, text, error):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert str(refusal.value).startswith(f"1.yaml:{error}")


def test_eviction_needs_no_peers_file(load):
    text = "preempt: true\nreclaim: true\ndivision: as-stated\nreserveAfter: 2m\nrequireFit: never"
    shares = Shares("as-stated", preempt_by_priority=True, reclaim=True, patience_ms=120_000)
    assert load(OWN + text)[0] == Settings(require_fit="never", shares=shares)


def test_which_jobs_are_managed(load):
    settings, warnings = load(
        NEW
        + "manageJobsWithoutQueueName: true\n"
        + "managedJobsNamespaceSelector: {matchLabels: {team: a}}\n"
        + "integrations: {frameworks: [pod, batch/job, example.com/x], labelKeysToCopy: [cost]}\n"
    )
    namespaces = (Requirement("team", Operator.IN, ("a",)),)
    frameworks = ("batch/job", "example.com/x", "pod")
    assert settings.jobs == Integrations(True, namespaces, frameworks, ("cost",))
    assert ["no adapter for example.com/x" in each for each in warnings] == [True]


def test_managing_every_job_reaches_no_further_than_under_kueue(load):
    assert load(NEW + "manageJobsWithoutQueueName: true\n")[0].jobs.frameworks == ("batch/job",)
    assert load(NEW + "manageJobsWithoutQueueName: false\n")[0].jobs.frameworks is None
