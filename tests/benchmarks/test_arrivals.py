"""The benchmark's clock goes on when the API server drops its watch."""

import json
import threading

import pytest

from benchmarks.arrivals import Arrivals
from tests.lab import Refused

TOO_OLD = {"type": "ERROR", "object": {"code": 410}}


def seen(uid, version=0, verb="ADDED"):
    return {"type": verb, "object": {"metadata": {"uid": uid, "resourceVersion": str(version)}}}


def listing(version, *uids):
    return {
        "metadata": {"resourceVersion": str(version)},
        "items": [seen(u)["object"] for u in uids],
    }


class Silence(threading.Event):
    close = threading.Event.set

    def lines(self):
        self.wait()
        return ()


class Dropped(list):
    def lines(self):
        return (json.dumps(event, separators=(",", ":")).encode() for event in self)

    def close(self):
        pass


class ScriptedApi:
    """Gives these answers in turn, and then a watch that stays open."""

    def __init__(self, *answers):
        self.answers, self.versions = list(answers), []

    def path(self, kind):
        return kind

    def request(self, *_, **__):
        return self.answers.pop(0)

    def watch(self, kind, **query):
        self.versions.append(query["resourceVersion"])
        answer = self.answers.pop(0) if self.answers else Silence()
        if isinstance(answer, Refused):
            raise answer
        return answer


def arrive(api, count):
    with Arrivals(api, "Pod", "") as arrivals:
        assert arrivals.wait(count, 5, lambda: None)
    return arrivals.times


def test_a_dropped_watch_resumes_after_its_last_event():
    first = Dropped([seen("a", 2), seen("a", 3, "MODIFIED")])
    api = ScriptedApi(listing(1), first, Dropped(), Dropped([seen("b", 4)]))
    assert len(arrive(api, 2)) == 2
    assert api.versions[:3] == ["1", "3", "3"]


@pytest.mark.parametrize("expiry", [Dropped([TOO_OLD]), Refused(410, "too old")])
def test_an_expired_watch_lists_again_and_counts_nothing_twice(expiry):
    before, after = Dropped([seen("a", 2)]), Dropped([seen("c", 9)])
    api = ScriptedApi(listing(1), before, expiry, listing(8, "a", "b"), after)
    times = arrive(api, 3)
    assert (len(times), times) == (3, sorted(times))
    assert api.versions[:3] == ["1", "2", "8"]


def test_any_other_refusal_ends_the_run_with_its_cause():
    with pytest.raises(AssertionError, match=r"cannot watch Pod.*forbidden"):
        arrive(ScriptedApi(listing(1), Dropped(), Refused(403, "forbidden")), 1)
