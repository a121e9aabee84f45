"""Send the requests in a file as fast as the API server takes them. It watches and checks nothing.

Run as `python -m benchmarks.bare_client KUBECONFIG WRITES`. Like a scheduler, it then stays.
"""

import asyncio
import ssl
import sys
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import msgspec

CONNECTIONS = 128  # As many as Reckon uses. More are no quicker.
FORMS = {"POST": "application/json", "PATCH": "application/merge-patch+json"}


async def main(kubeconfig: dict, phases: list[list[list]]) -> None:
    cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
    tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
    headers = {"Authorization": f"Bearer {user['token']}", "User-Agent": "bare"}
    pool = aiohttp.TCPConnector(ssl=tls, limit=CONNECTIONS)
    async with aiohttp.ClientSession(cluster["server"], connector=pool, headers=headers) as session:
        for chains in map(iter, phases):
            await asyncio.gather(*(_send(session, chains) for _ in range(CONNECTIONS)))
    await asyncio.Event().wait()


async def _send(session: aiohttp.ClientSession, chains: Iterator[list]) -> None:
    for chain in chains:
        answer = b""
        for method, path, body in chain:
            if answer and method == "PATCH":  # It follows on from the version just written.
                written = msgspec.json.decode(answer)["metadata"]
                body["metadata"]["resourceVersion"] = written["resourceVersion"]
            data, headers = msgspec.json.encode(body), {"Content-Type": FORMS[method]}
            async with session.request(method, path, data=data, headers=headers) as response:
                answer = await response.read()
                assert response.ok, answer


if __name__ == "__main__":
    asyncio.run(main(*(msgspec.json.decode(Path(each).read_bytes()) for each in sys.argv[1:])))
