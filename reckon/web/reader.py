"""The process that folds the log for the page. It ends when its listener's pipe closes."""

import gc
import logging
import os
import sys
from contextlib import ExitStack, suppress
from http import HTTPStatus

import msgspec

from reckon.cli.options import open_log
from reckon.cli.output import OnlyOnce
from reckon.connectors.input_error import InputError
from reckon.events.errors import LogError
from reckon.web.answers import Answers
from reckon.web.messages import LENGTH, Question, Refusal, Reply, framed

logger = logging.getLogger(__name__)

NICENESS = 5  # Where cores are short, the scheduler comes first.


class LogReader:
    def __init__(self, log: str) -> None:
        self._log = log
        self._opened = ExitStack()
        self._answers: Answers | None = None

    def reply(self, question: Question) -> Reply:
        try:
            if self._answers is None:
                store = self._opened.enter_context(open_log(self._log, writable=False))
                self._answers = Answers(store)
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
    gc.set_threshold(50_000, 20, 100)
    questions, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    reader = LogReader(log)
    with suppress(BrokenPipeError):
        while header := questions.read(LENGTH.size):
            body = questions.read(*LENGTH.unpack(header))
            replies.write(framed(reader.reply(msgspec.msgpack.decode(body, type=Question))))
            replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])
