"""The process that writes the read model. It reports on standard output, a line at a time,
and so ends when nobody reads that any more."""

import os
import sys
import time
from typing import NoReturn

import msgspec
import redis

from reckon.collector import collect_rarely
from reckon.events.errors import LogError
from reckon.log_location import open_log
from reckon.read_model.address import URL_VARIABLE, Address
from reckon.read_model.keeper import Report
from reckon.read_model.publishing import Publisher

NICENESS = 5  # Where cores are short, the scheduler comes first.
TIMEOUT_SECONDS = 10.0
PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 2.0
RETRY_SECONDS = 1.0


def keep(publisher: Publisher, address: Address) -> NoReturn:
    server = address.client(TIMEOUT_SECONDS)
    while True:
        began = time.process_time()
        publisher.follow()
        try:
            if publisher.log.state.round and (head := publisher.publish(server)):
                _say(Report(head.round, head.read_ms, publisher.rebuilds))
            else:
                _say(None)
        except (redis.RedisError, OSError) as error:
            _say(Report(problem=f"cannot write to Redis at {address}: {error}"))
            time.sleep(RETRY_SECONDS)
        # The more that happens, the more of it each update covers.
        time.sleep(min(max(PAUSE_SECONDS, time.process_time() - began), LONGEST_PAUSE_SECONDS))


def _say(report: Report | None) -> None:
    try:
        os.write(sys.stdout.fileno(), msgspec.json.encode(report) + b"\n")
    except BrokenPipeError:
        sys.exit()


def main(log: str) -> None:
    os.nice(NICENESS)
    collect_rarely()
    try:
        with open_log(log, writable=False) as store:
            keep(Publisher(store), Address(os.environ[URL_VARIABLE]))
    except LogError as error:
        _say(Report(problem=f"cannot read the log for Redis: {error}"))


if __name__ == "__main__":
    main(sys.argv[1])
