"""A client that cannot write: for shadow mode, and for a member that reads its hub."""

from typing import NoReturn

from reckon.connectors.client import Client


class ReadOnly:
    """It is given a client's four ways to read, and has none to reach the rest."""

    def __init__(self, client: Client) -> None:
        self.discover = client.discover
        self.list = client.list
        self.watch = client.watch
        self.get = client.get

    async def _refuse(self, *_: object, **__: object) -> NoReturn:
        # Not an ApiError, which its caller might retry or get over.
        raise PermissionError("a write in shadow mode, or by a member to its hub; this is a bug")

    create = patch = delete = bind = _refuse
