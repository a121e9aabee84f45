"""`reckon ui` over HTTP."""

import os
import re
import signal
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from reckon.web.routes import API, TOPICS
from tests.lab.credentials import Credentials
from tests.lab.waiting import eventually
from tests.web.served import Served

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("web")]

ROOT = Path(__file__).parents[2]


def test_every_route_is_documented():
    documented = re.findall(rf"^\| `{API}/([\w/]+)", (ROOT / "docs/web.md").read_text(), re.M)
    assert documented == [topic.replace("{kind}", "KIND") for topic in TOPICS]


def test_another_host_gets_nothing_and_nothing_can_be_written(served):
    for path in ("/", "/page/main.js", f"{API}/log"):
        assert served.send(path, Host="other.example").status == 403
        assert served.send(path, Host="reckon.example").status == 200
        assert served.send(path, "POST").error == (405, "method not allowed")
    assert served.send("/page/../routes.py").error == (404, "not found")
    assert served.ask("namespaces").status == 404
    assert served.ask("objects/secrets").status == 404


def test_every_response_has_the_policy_and_errors_are_json(served):
    for response in (served.send("/"), served.ask("log"), served.ask("map", at="<b>")):
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in response.headers
    assert (response.status, response.headers["Content-Type"]) == (400, "application/json")


def test_the_reader_is_a_process_of_its_own_and_is_replaced(served):
    last = served.get("log")["last"]
    threads = Path(f"/proc/{served.process.pid}/task").iterdir()
    [reader] = [int(pid) for each in threads for pid in (each / "children").read_text().split()]
    os.kill(reader, signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{reader}").exists())
    eventually(lambda: served.ask("log").status == 200)
    assert served.get("log")["last"] == last


def test_https(story, tmp_path):
    pem = Credentials(tmp_path, "unused").proxy
    trust = ssl.create_default_context(cafile=pem)
    trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_DEFAULT
    with Served(story, "--tls-cert", pem, "--tls-key", pem, trust=trust) as page:
        assert page.url.startswith("https://127.0.0.1:")
        assert "<title>Reckon" in page.send("/").text


def test_bad_usage_exits_2(served, story, tmp_path):
    taken, nowhere = urlsplit(served.url).netloc, tmp_path / "nowhere"
    for flags, complaint in (
        (["--log", nowhere], "there is no log"),
        (["--log", story, "--listen", taken], f"cannot listen on {taken}: Address already in use"),
        (["--log", story, "--require-token", "--kubeconfig", nowhere], "tokens are demanded"),
    ):
        command = [sys.executable, "-m", "reckon", "ui", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
        assert complaint in done.stderr
