"""Which registrations a take-over counts as a peer's, and what it does with bad input."""

import pytest
from typer.testing import CliRunner

from reckon.cli import app
from reckon.connectors.dialects.kueue.versions import converted
from reckon.connectors.input_error import InputError
from reckon.connectors.webhooks.registration import MUTATING
from reckon.migration import peers, record
from tests.adoption import predecessors as left
from tests.simulated.scenes import manifest

OTHER = {"namespace": "other", "name": "other"}


def recognised(*hooks):
    return peers.of_webhooks(MUTATING, left.configuration("mutating", "any-name", list(hooks)))


def test_webhooks_that_only_look_like_a_peers_are_left_alone():
    assert not recognised(left.hook("mpod.kb.io", "", "pods", OTHER))
    assert not recognised(left.hook("mworkload.kb.io", "example.com", "workloads", OTHER))
    assert not recognised(left.hook("mutatemodel.volcano.sh", "example.com", "models", OTHER))


def test_another_servers_webhook_in_kueues_configuration_is_noticed():
    found = recognised(
        left.hook("mjob.kb.io", "batch", "jobs", left.KUEUE_SERVICE),
        left.hook("mworkload.kb.io", "kueue.x-k8s.io", "workloads", left.KUEUE_SERVICE),
        left.hook("mpod.kb.io", "", "pods", OTHER),
    )
    assert (found.peer, found.strangers) == ("kueue", ("mpod.kb.io",))


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("notes", "{}"),
        ("kueue.clusterroles.a", '{"metadata": {"name": "a"}}'),
        ("kueue.apiservices.a", '{"metadata": {"na'),
        ("kueue.apiservices.a", '{"metadata": {"name": "b"}}'),
        ("kueue.customresourcedefinitions.a", '{"metadata": {"name": "a"}, "spec": {}}'),
    ],
)
def test_a_damaged_record_is_refused_by_the_name_of_its_entry(key, text):
    with pytest.raises(InputError, match=f"reckon-take-over -n kube-system: the entry {key} "):
        record.entry(key, text)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--dry-run"], "--dry-run needs --take-over"),
        (["--from", "kueue"], "--from needs --take-over"),
        (["--take-over", "--remove-webhooks"], "cannot be used with"),
        (["--take-over", "--from", "yunikorn"], "expected kueue or volcano"),
    ],
)
def test_flags_that_make_no_sense_are_refused_before_any_cluster_is_asked(flags, cause, tmp_path):
    result = CliRunner().invoke(app, ["install", *flags, "--kubeconfig", str(tmp_path / "none")])
    assert isinstance(result.exception, InputError)
    assert cause in str(result.exception)


def test_a_multikueue_cluster_keeps_its_source_in_either_version():
    source = {"kubeConfig": {"locationType": "Secret", "location": "east"}}
    older = manifest(f"{left.K}v1beta1", "MultiKueueCluster", "east", spec=source)
    newer = converted(older, left.KUEUE)
    assert newer["spec"] == {"clusterSource": source}
    assert converted(newer, older["apiVersion"]) == older
