"""The process that folds the log for the page. It ends when its listener's pipe closes."""

import logging
import os
import sys
from contextlib import ExitStack, suppress
from http import HTTPStatus

import msgspec

from reckon.cli.output import OnlyOnce
from reckon.collector import collect_rarely
from reckon.connectors.input_error import InputError
from reckon.events.errors import LogError
from reckon.log_location import open_log
from reckon.read_model.address import URL_VARIABLE, Address
from reckon.read_model.reading import ReadModel
from reckon.web.answers import Answers
from reckon.web.messages import LENGTH, Question, Refusal, Reply, framed

logger = logging.getLogger(__name__)

NICENESS = 5  # Where cores are short, the scheduler comes first.


class LogReader:
    def __init__(self, log: str, redis: Address | None = None) -> None:
        self._log = log
        self._redis = redis
        self._opened = ExitStack()
        self._answers: Answers | None = None

    def reply(self, question: Question) -> Reply:
        try:
            if self._answers is None:
                store = self._opened.enter_context(open_log(self._log, writable=False))
                model = ReadModel(self._redis, store) if self._redis else None
                self._answers = Answers(store, model)
            return Reply(int(HTTPStatus.OK), msgspec.json.encode(self._answers.to(question)))
        except Refusal as refusal:
            return refusal.reply
        except InputError as error:
            return Refusal(HTTPStatus.BAD_REQUEST, str(error)).reply
        except LogError as error:
            logger.error("%s", error)
            told = str(error) if question.namespaces is None else "the log cannot be read"
            refused = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, told)
        except Exception:
            logger.exception("cannot answer a question about %s", question.topic)
            refused = Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "a fault; the server has logged it")
        self._answers = None  # A state may be half folded.
        self._opened.close()
        return refused.reply


def main(log: str) -> None:
    os.nice(NICENESS)
    logger.addFilter(OnlyOnce())  # An open page asks again every few seconds.
    collect_rarely()
    questions, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    url = os.environ.get(URL_VARIABLE)
    reader = LogReader(log, Address(url) if url else None)
    with suppress(BrokenPipeError):
        while header := questions.read(LENGTH.size):
            body = questions.read(*LENGTH.unpack(header))
            replies.write(framed(reader.reply(msgspec.msgpack.decode(body, type=Question))))
            replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])
