"""A real leader and standby, as probes, Prometheus and a log collector see them."""

import json
import os
import signal

from prometheus_client.parser import text_string_to_metric_families

from tests.lab import eventually
from tests.lab.objects import gang, node
from tests.metrics.test_metrics import OF_A_PROCESS, Scraped
from tests.web.served import Page


def scrape(page):
    families = text_string_to_metric_families(page.send("/metrics").text)
    return Scraped(sample for family in families for sample in family.samples)


def test_scheduling_goes_on_whatever_redis_does_and_the_metrics_say_so(api, reckon, redis_server):
    flags = "--listen", "127.0.0.1:0", "--log-format", "json", "--redis", redis_server.url
    api.create_all([node("a", gpus=8), *gang("early", 2, gpus=1)])
    runs = [reckon.start(flags=flags), reckon.launch(flags=flags)]
    runs[1].wait_until(lambda: "standing by" in runs[1].log.read_text())
    leader, standby = (Page(run.log.read_text()) for run in runs)

    def shows(page, name, value):
        eventually(lambda: scrape(page)(name) == value, 60, 0.1)

    shows(leader, "reckon_pod_wait_seconds_count", 2)
    shows(leader, "reckon_redis_up", 1)
    assert {each.name for each in scrape(leader)} > OF_A_PROCESS
    for page in leader, standby:
        eventually(lambda page=page: page.send("/readyz").status == 200)
        assert page.send("/healthz").status == 200
    assert (scrape(standby)("reckon_leader"), scrape(standby)("reckon_redis_up")) == (0, None)

    os.kill(redis_server.process.pid, signal.SIGSTOP)
    api.create_all(gang("late", 2, gpus=1))
    shows(leader, "reckon_pod_wait_seconds_count", 4)
    assert scrape(leader)("reckon_redis_lag_seconds") > 0
    redis_server.kill()
    shows(leader, "reckon_redis_up", 0)
    redis_server.start()
    shows(leader, "reckon_redis_rebuilds_total", 2)
    shows(leader, "reckon_redis_lag_seconds", 0)
    assert standby.get("objects/pods")["items"] == reckon.get("pods")

    assert runs[0].terminate() == 0
    lines = runs[0].log.read_text().splitlines()
    said = [json.loads(line) for line in lines if not line.startswith("The page is at")]
    assert {each["level"] for each in said} == {"info", "warning"}
    assert said[-1]["message"] == "stopping"
