"""Certificates make and renew themselves, and a client that trusts the bundle never notices."""

import asyncio
import ssl
from base64 import b64decode
from datetime import UTC, datetime, timedelta

import pytest

from reckon.connectors.webhooks.certificates import from_secret, renewed
from reckon.connectors.webhooks.tls import Tls

NOW = datetime.now(UTC).replace(microsecond=0)
NAMES = {"127.0.0.1", "reckon.system.svc"}


def names(certificates):
    return {str(name.value) for name in certificates.serving.extensions[1].value}


def test_what_is_kept_in_the_secret_is_used_again():
    kept = from_secret(renewed(None, NAMES, NOW).secret_data())
    assert renewed(kept, NAMES, NOW + timedelta(days=200)) is kept


def test_for_twelve_years_the_bundle_of_the_day_before_trusts_the_certificate():
    kept, signers = renewed(None, NAMES, NOW), set()
    for day in range(1, 12 * 365):
        now = NOW + timedelta(days=day)
        before, kept = kept, renewed(kept, NAMES, now)
        [signer] = (each for each in before.authorities if each.subject == kept.serving.issuer)
        assert now + timedelta(days=100) < kept.serving.not_valid_after_utc
        assert kept.serving.not_valid_after_utc <= signer.not_valid_after_utc
        assert signer in kept.authorities
        signers.add(signer)
    assert (len(signers), len(kept.authorities)) == (2, 1)


def test_after_a_sleep_of_twenty_years_all_is_new():
    later = NOW + timedelta(days=7300)
    woken = renewed(renewed(None, NAMES, NOW), NAMES, later)
    woken.serving.verify_directly_issued_by(*woken.authorities)
    assert woken.serving.not_valid_after_utc > later


def test_two_replicas_with_different_names_agree_on_one_certificate():
    both = renewed(renewed(None, {"a"}, NOW), {"::1"}, NOW)
    assert names(both) == {"a", "::1"}
    assert renewed(both, {"a"}, NOW) is both


@pytest.mark.parametrize("part", ["ca.crt", "ca.key", "tls.crt", "tls.key"])
def test_a_secret_with_a_wrong_part_counts_as_none(part):
    data, other = (renewed(None, NAMES, NOW).secret_data() for _ in range(2))
    assert from_secret(data | {part: "bm9uc2Vuc2U="}) is None
    assert from_secret(data | {part: other[part]}) is None


def test_a_running_server_takes_up_a_renewed_certificate():
    old = renewed(None, NAMES, NOW - timedelta(days=300))
    new, tls = renewed(old, NAMES, NOW), Tls(asks_clients=False)
    trust = ssl.create_default_context(cadata=b64decode(old.bundle).decode())
    trust.verify_flags |= ssl.VERIFY_X509_STRICT

    async def serials():
        listening = asyncio.start_server(lambda _, w: w.close(), "127.0.0.1", 0, ssl=tls.listening)
        async with await listening as server:
            for certificates in (old, new):
                tls.load(certificates)
                _, peer = await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=trust)
                yield int(peer.get_extra_info("peercert")["serialNumber"], 16)
                peer.close()

    async def main():
        return [serial async for serial in serials()]

    assert new.serving != old.serving
    assert asyncio.run(main()) == [old.serving.serial_number, new.serving.serial_number]
