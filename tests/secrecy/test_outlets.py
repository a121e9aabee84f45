"""A secret in env, args, annotations or driver parameters comes out nowhere.

To cover another way out, add to `OUTLETS` a function from the log's path to all that it shows.
"""

import io
import json
import sys
from contextlib import redirect_stdout
from unittest.mock import patch

import fastavro
import pytest

from reckon.audit.views import VIEWS
from reckon.cli import app
from reckon.events.log import DECIDED
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.read_model.address import Address
from reckon.read_model.publishing import Publisher
from reckon.snapshots import taking
from reckon.web.messages import Question
from reckon.web.reader import LogReader
from tests.lab.redis import Redis
from tests.scenario import Run
from tests.secrecy.story import PUBLIC, SECRET, bodies, stream_bytes

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("secrecy")]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    run = Run(bodies(), Settings())
    path = tmp_path_factory.mktemp("secrecy") / "reckon.db"
    often = patch.multiple(taking, FEWEST_EVENTS=200, EVENTS_PER_OBJECT=0)
    with SqliteStore(path, writable=True) as run.store, often:
        run.until("2m")
    # It has been through Reckon's hands: into pods and Workloads that it made, and an allocation.
    assert SECRET in json.dumps(run.all("Pod")["j-worker-0"]["spec"])
    assert SECRET in json.dumps(run.all("ResourceClaim")["own"]["status"])
    assert sum(SECRET in json.dumps(each["spec"]) for each in run.all("Workload").values()) > 12
    return path


def printed(log, *arguments):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        assert not app([*arguments, "--log", str(log)], standalone_mode=False)
        sys.stdout.flush()
        return sys.stdout.buffer.getvalue()


def streams(log, *, snapshots):
    with SqliteStore(log, writable=False) as store:
        names = [name for name in store.streams() if name.startswith("snapshots") == snapshots]
        assert snapshots or DECIDED in names
        return stream_bytes(store, *names)


def avro_file(log):
    return repr(list(fastavro.reader(io.BytesIO(printed(log, "export", "avro"))))).encode()


def last_round(log):
    number = json.loads(printed(log, "get", "nodes", "-o", "json"))["round"]
    return printed(log, "export", "round", str(number))


def page(log):
    reader = LogReader(str(log))

    def ask(topic, **parameters):
        return reader.reply(Question(topic, parameters)).body

    shown = [ask("objects", kind=kind, limit="5000") for kind in VIEWS]
    shown += [ask("log"), ask("map"), ask("timeline", limit="5000")]
    found = json.loads(ask("search", q="/", limit="5000"))["items"]
    for each in {each["kind"]: each for each in found}.values():  # One of each kind.
        subject = {"object": f"{each['kind']}/{each['name']}", "namespace": each["namespace"]}
        shown += [ask("why", **subject), ask("history", limit="5000", **subject)]
    return b"".join([*shown, json.dumps(found).encode()])


def read_model(log):
    with Redis(log.parent) as server, SqliteStore(log, writable=False) as store:
        publisher, client = Publisher(store), Address(server.url).client(60)
        publisher.follow()
        publisher.publish(client)
        read = {b"hash": client.hgetall, b"string": client.get}
        return repr({key: read[client.type(key)](key) for key in client.scan_iter()}).encode()


OUTLETS = {
    "the log": lambda log: streams(log, snapshots=False),
    "snapshots": lambda log: streams(log, snapshots=True),
    "export jsonl": lambda log: printed(log, "export", "jsonl"),
    "export avro": avro_file,
    "export chargeback": lambda log: printed(
        log, "export", "chargeback", "-L", "team,example.com/token"
    ),
    "export round": last_round,
    "export manifests": lambda log: printed(log, "export", "manifests"),
    "the page": page,
    "Redis": read_model,
    "reckon log": lambda log: printed(log, "log", "-o", "json"),
}


@pytest.mark.parametrize(
    "outlet", [pytest.param(n, marks=[pytest.mark.cluster] * (n == "Redis")) for n in OUTLETS]
)
def test_the_secret_is_not_in(outlet, log):
    shown = OUTLETS[outlet](log)

    assert PUBLIC.encode() in shown
    assert SECRET.encode() not in shown
