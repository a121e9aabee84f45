"""Watching the scheduler's writes, and getting in between them."""

import asyncio
from contextlib import suppress

from reckon.connectors.kinds import RESOURCE_CLAIM
from reckon.events.settings import Settings
from tests.scenario import Run


class Killed(Exception):
    pass


def start(*objects, **settings):
    """As `play`, before the scheduler has run."""
    bodies = [body for each in objects for body in (each if isinstance(each, list) else [each])]
    return Run(bodies, Settings(**settings))


def after_each_write(run, react):
    """`react` gets a word for each write that landed, before the scheduler has the answer."""
    client = run.world.client

    def spy(verb, send):
        async def call(*arguments, **options):
            answer = await send(*arguments, **options)
            await react(_word(verb, arguments))
            return answer

        return call

    for verb in ("create", "patch", "delete", "bind"):
        setattr(client, verb, spy(verb, getattr(client, verb)))


def writes(run):
    """A list that will hold the writes to claims, and the binds."""
    made = []

    async def note(word):
        made.extend([word] if word else [])

    after_each_write(run, note)
    return made


def killed_after(run, count, until):
    """Kill the scheduler after so many writes, and start another. False if it made fewer."""
    made = []

    async def kill(word):
        made.append(word)
        if len(made) == count:
            for task in asyncio.all_tasks():
                task.cancel()
            raise Killed

    after_each_write(run, kill)
    with suppress(Killed, asyncio.CancelledError):
        run.until(until)
    killed = len(made) >= count
    run.until(until)
    return killed


def _word(verb, arguments):
    if verb == "bind" or (verb != "patch" and arguments[0] == RESOURCE_CLAIM):
        return verb
    if arguments[0] != RESOURCE_CLAIM:
        return ""
    status = arguments[3].get("status")
    if status is None:
        return "finalizer"
    if "allocation" in status:
        return "allocate" if status["allocation"] else "deallocate"
    return "reserve"
