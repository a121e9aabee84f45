"""A certificate that somebody else renews."""

from base64 import b64decode
from datetime import UTC, datetime

import pytest

from reckon.connectors.input_error import InputError
from reckon.connectors.webhooks.certificates import renewed
from reckon.connectors.webhooks.mounted import Mounted
from reckon.connectors.webhooks.tls import Tls


def issue(folder, *names):
    fresh = renewed(None, {"reckon.home.svc"}, datetime.now(UTC))
    for name in names or ("tls.crt", "tls.key", "ca.crt"):
        (folder / name).write_bytes(b64decode(fresh.secret_data()[name]))
    return fresh.bundle


def test_a_renewal_is_taken_up_once_it_is_whole(tmp_path):
    mounted, first = Mounted(tmp_path), issue(tmp_path)
    assert mounted.certificates().bundle == first

    issue(tmp_path, "tls.crt", "ca.crt")
    assert mounted.certificates().bundle == first

    second = issue(tmp_path)
    assert mounted.certificates().bundle == second
    Tls(asks_clients=False).load(mounted.certificates())


def test_a_bad_folder_at_the_start_is_named(tmp_path):
    with pytest.raises(InputError, match=r"tls\.crt: No such file"):
        Mounted(tmp_path).certificates()
    issue(tmp_path)
    (tmp_path / "ca.crt").write_text("")
    with pytest.raises(InputError, match="in PEM"):
        Mounted(tmp_path).certificates()
