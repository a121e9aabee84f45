"""Who is answered, judged without binding anything."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.web.exposure import parse_exposure
from reckon.web.pipe import Pipe
from reckon.web.routes import application


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.8.8", "localhost", "[::1]"])
def test_loopback_needs_no_token_unless_told(host):
    assert not parse_exposure(f"{host}:80").tokens
    assert parse_exposure(f"{host}:80", require_token=True).tokens


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "[::]", "192.0.2.7", "localhost.example", "0", "127.1"]
)
def test_any_other_address_demands_tokens_and_is_not_served_without_a_cluster(host):
    exposure = parse_exposure(f"{host}:80")
    assert exposure.tokens
    with pytest.raises(ValueError, match="no cluster"):
        application(exposure, Pipe("unused"), None)


@pytest.mark.parametrize(
    ("header", "on_loopback", "off_it"),
    [
        ("localhost:9", True, True),
        ("[::1]:80", True, True),
        ("Reckon.Example", True, True),
        ("192.0.2.7:80", False, True),
        ("other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("localhost@other.example", False, False),
        ("", False, False),
    ],
)
def test_the_host_header_must_be_an_address_or_a_given_name(header, on_loopback, off_it):
    for listen, expected in (("127.0.0.1:80", on_loopback), ("0.0.0.0:80", off_it)):
        exposure = parse_exposure(listen, allowed_hosts=["reckon.example"])
        assert exposure.answers_to(header) is expected


@pytest.mark.parametrize("listen", ["8080", ":8080", "localhost", "a:65536", "[x]:1", "[:]:1"])
def test_an_address_must_be_whole(listen):
    with pytest.raises(InputError, match="expected HOST:PORT"):
        parse_exposure(listen)


def test_unusable_tls_files_are_named(tmp_path):
    (junk := tmp_path / "junk").write_text("junk")
    for cert, key, complaint in (
        (junk, None, "go together"),
        (junk, junk, "expected a PEM"),
        (tmp_path / "missing", junk, "No such file"),
    ):
        with pytest.raises(InputError, match=complaint):
            parse_exposure("127.0.0.1:0", tls_cert=cert, tls_key=key)
