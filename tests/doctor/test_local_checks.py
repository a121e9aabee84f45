"""The checks that need no cluster."""

from functools import partial

import pytest
import redis

from reckon.connectors.input_error import InputError
from reckon.doctor import log, read_model, release
from reckon.events.log import Writer
from reckon.log_location import open_log
from tests.lab.process import LOOPBACK, free_port


def of_log(path):
    finding = log.examine(str(path), partial(open_log, str(path), writable=False))
    return f"{finding.verdict}: {finding.message}"


@pytest.mark.parametrize(
    ("version", "verdict"),
    [
        ("v1.28.9", "fail"),
        ("v1.29.0", "ok"),
        ("v1.31.4-eks-2d5f260", "ok"),
        ("v1.37.1+k3s1", "ok"),
        ("v1.38.0", "warn"),
        ("", "warn"),
    ],
)
def test_releases(version, verdict):
    assert release.judge(version, "here").verdict == verdict


def test_a_log_that_is_still_to_come_is_not_created(tmp_path):
    assert of_log(tmp_path / "new" / "log.db").startswith("ok: there is no log at")
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_no_log_fails_and_so_does_a_path_through_it(tmp_path):
    (tmp_path / "notes").write_text("not a log, but long enough to have a header\n" * 9)
    assert of_log(tmp_path / "notes").startswith("fail:")
    assert of_log(tmp_path / "notes" / "log.db").endswith("cannot be written")


def test_a_log_is_sound_until_it_is_damaged(tmp_path):
    path = tmp_path / "log.db"
    with open_log(str(path), writable=True) as store:
        Writer(store, "observed.east")
    assert of_log(path) == f"ok: {path} can be used; its clusters: east"
    whole = path.read_bytes()
    path.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    assert of_log(path).startswith("fail:")


@pytest.mark.cluster
@pytest.mark.xdist_group("cluster")
def test_a_log_on_kafka(broker):
    url = broker.new_log()
    assert of_log(url).startswith("ok: there is no log at")
    with open_log(url, writable=True) as store:
        Writer(store, "observed.east")
    assert of_log(url).endswith("its clusters: east")


def test_a_malformed_kafka_address_is_no_log_to_come():
    assert of_log("kafka://127.0.0.1:port/x").startswith("fail:")


@pytest.mark.cluster
def test_redis_is_judged_and_its_password_is_never_shown(redis_server):
    def verdict(url=redis_server.url):
        [finding] = read_model.examine(url)
        assert "sesame" not in str(finding)
        return finding.verdict

    assert verdict() == "ok"
    with redis.Redis.from_url(redis_server.url) as server:
        server.replicaof(LOOPBACK, free_port())
        assert verdict() == "fail"
        server.replicaof("NO", "ONE")
        server.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        assert verdict() == "warn"
        server.config_set("requirepass", "open-sesame")
    assert verdict() == "fail"
    assert verdict(redis_server.url.replace("//", "//:wrong-sesame@")) == "fail"
    assert verdict(redis_server.url.replace("//", "//:open-sesame@")) == "warn"
    with pytest.raises(InputError, match="not known"):
        verdict(f"{redis_server.url}?colour=red")
    redis_server.kill()
    assert verdict() == "fail"


@pytest.mark.parametrize("url", ["", "sesame", "http://sesame", "redis://:sesame@127.0.0.1:port"])
def test_what_is_no_redis_url_is_bad_input(url):
    with pytest.raises(InputError, match="expected a URL") as refusal:
        list(read_model.examine(url))
    assert "sesame" not in str(refusal.value)
