"""The page's files and the API's routes, behind their guards."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from reckon.connectors.client import Client
from reckon.web.exposure import Exposure
from reckon.web.messages import Question, Refusal, Reply
from reckon.web.pipe import Pipe
from reckon.web.tenants import Tenants, Viewer

API = "/api/v1"
# These are promised for ever, and docs/web.md describes each.
TOPICS = ("log", "objects/{kind}", "map", "timeline", "search", "why", "history")

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "reckon",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def application(
    exposure: Exposure, pipe: Pipe, client: Client | None, more: Sequence[web.RouteDef] = ()
) -> web.Application:
    """`client` reviews tokens. `more` routes have their Host checked, and need no token."""
    if exposure.tokens and client is None:
        raise ValueError("tokens are demanded, and there is no cluster to review them")

    async def namespaces() -> list[str]:
        reply = await pipe.ask(Question("namespaces"))
        if reply.status != HTTPStatus.OK:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the log cannot be read")
        return msgspec.json.decode(reply.body, type=list[str])

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not exposure.answers_to(request.headers.get("Host", "")):
                raise Refusal(HTTPStatus.FORBIDDEN, "unknown Host; name it with --allow-host")
            return await handler(request)
        except Refusal as refusal:
            return _json(refusal.reply)
        except web.HTTPClientError as error:
            return _json(Refusal(HTTPStatus(error.status), error.reason.lower()).reply)

    tenants = Tenants(client, namespaces) if client and exposure.tokens else None
    app = web.Application(middlewares=[guard])
    app.add_routes([*_page(), *(_question(topic, pipe, tenants) for topic in TOPICS), *more])
    app.on_response_prepare.append(_harden)
    return app


def _question(path: str, pipe: Pipe, tenants: Tenants | None) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        credentials = request.headers.get("Authorization", "")
        viewer = await tenants.viewer(credentials) if tenants else Viewer()
        parameters = {**request.query, **request.match_info}
        question = Question(path.partition("/")[0], parameters, viewer.namespaces)
        return _json(await pipe.ask(question, abandoned=lambda: request.transport is None))

    return web.get(f"{API}/{path}", handle)


def _page() -> list[web.RouteDef]:
    """A route for each file, so that no path from a request ever reaches the disk."""

    def route(name: str, body: bytes, content_type: str) -> web.RouteDef:
        async def handle(_: web.Request) -> web.Response:
            return web.Response(body=body, content_type=content_type, charset="utf-8")

        return web.get("/" if name == "index.html" else f"/page/{name}", handle)

    return [
        route(file.name, file.read_bytes(), content_type)
        for file in (files("reckon.web") / "page").iterdir()
        if (content_type := _TYPES.get(file.name.rpartition(".")[2]))
    ]


def _json(reply: Reply) -> web.Response:
    challenge = {"WWW-Authenticate": "Bearer"} if reply.status == HTTPStatus.UNAUTHORIZED else {}
    return web.Response(
        status=reply.status, body=reply.body, content_type="application/json", headers=challenge
    )


async def _harden(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
