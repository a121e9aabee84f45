"""Locations and credentials that are refused before any broker is asked."""

import pytest

from reckon.events.errors import NotALog
from reckon.events.kafka.access import parse_location, security
from reckon.events.kafka.topics import REQUIRED, hazards


def test_a_location_may_name_several_brokers():
    location = parse_location("kafka://a.example:9092,[::1]:9093/prod_1")
    assert location == (("a.example:9092", "[::1]:9093"), "prod_1")
    assert location.topic("observed.east") == "prod_1.observed.east"


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("me:hunter2@localhost:9092/log", "no credentials"),
        ("localhost:9092/log?password=hunter2", "no credentials"),
        ("me:hunter2/log", "HOST:PORT is not valid"),
        ("localhost/log", "HOST:PORT is not valid"),
        ("localhost:70000/log", "HOST:PORT is not valid"),
        ("localhost:9092", "a PREFIX of"),
        ("localhost:9092/a.b", "a PREFIX of"),
        ("localhost:9092/a/b", "a PREFIX of"),
    ],
)
def test_a_bad_location_is_refused_without_being_repeated(rest, cause):
    with pytest.raises(NotALog, match=cause) as refused:
        parse_location(f"kafka://{rest}")
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PASSWORD": "hunter2"}, "SASL needs RECKON_KAFKA_USERNAME"),
        ({"USERNAME": "me", "PASSWORD_FILE": "hunter2"}, "PASSWORD_FILE cannot be read"),
        ({"SECURITY_PROTOCOL": "tls"}, "one of PLAINTEXT, SSL"),
        ({"SASL_MECHANISM": "GSSAPI"}, "one of PLAIN, SCRAM"),
        ({"CA_FILE": "absent.pem"}, "cannot use absent.pem: No such file"),
        ({"CERT_FILE": __file__}, "expected PEM"),
        ({"KEY_FILE": __file__}, "needs RECKON_KAFKA_CERT_FILE"),
    ],
)
def test_bad_credentials_are_explained(variables, cause):
    with pytest.raises(NotALog, match=cause) as refused:
        security({f"RECKON_KAFKA_{name}": value for name, value in variables.items()})
    assert "hunter2" not in str(refused.value)


def test_a_password_implies_tls():
    options = security({"RECKON_KAFKA_USERNAME": "me", "RECKON_KAFKA_PASSWORD": "hunter2"})
    assert options["security_protocol"] == "SASL_SSL"


def test_three_replicas_must_not_acknowledge_alone():
    settings = REQUIRED | {"min.insync.replicas": "1"}
    assert list(hazards(settings, 1, replicas=1)) == []
    assert "min.insync.replicas" in next(hazards(settings, 1, replicas=3))
