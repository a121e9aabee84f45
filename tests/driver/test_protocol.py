"""The messages against bytes laid out from the field numbers of the kubelet's API."""

from reckon.connectors.driver import protocol


def field(number: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return bytes([number << 3 | 2, len(content)]) + content


def test_a_request_is_read():
    wire = field(1, field(1, b"team"), field(2, b"uid"), field(3, b"name"))

    [claim] = protocol.ClaimsRequest.FromString(wire).claims

    assert (claim.namespace, claim.uid, claim.name) == ("team", "uid", "name")


def test_a_prepare_response_is_a_map_by_uid():
    device = {
        "request_names": ["r"],
        "pool_name": "p",
        "device_name": "d",
        "cdi_device_ids": ["c"],
        "share_id": "s",
    }
    entry = {"key": "uid", "value": {"devices": [device], "error": "e"}}
    device_wire = [field(n, bytes([letter])) for n, letter in enumerate(b"rpdcs", 1)]

    assert protocol.PrepareResponse(claims=[entry]).SerializeToString() == field(
        1, field(1, b"uid"), field(2, field(1, *device_wire), field(2, b"e"))
    )


def test_an_unprepare_without_error_still_has_its_value():
    response = protocol.UnprepareResponse(claims=[{"key": "uid", "value": {}}])

    assert response.SerializeToString() == field(1, field(1, b"uid"), field(2))
