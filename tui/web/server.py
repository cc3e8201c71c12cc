"""The HTTP server.

Every URL starts with a secret token, which selects a site: the driver's or the audience's.
Nothing is served without a token.
"""

import asyncio
import contextlib
import hmac
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from tui.web.address import Address, new_token
from tui.web.feed import Feed
from tui.web.markup import Page, live_page
from tui.web.view import Shows

MOST_VIEWERS = 500  # on each link
GRACE = 0.5  # seconds that a stalled viewer gets when the server closes
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
WRONG_TOKEN = "This link is incomplete or out of date. Use the one that mini-agent printed."
Sites = Mapping[str, Sequence[BaseRoute]]  # by token
AUDIENCE_TOKEN = 14  # letters: 70 bits, and short enough to type from a slide


def respond(page: Page) -> Response:
    policy = f"{page.policy}; frame-ancestors 'none'"
    return HTMLResponse(page.html, headers={"content-security-policy": policy})


def watching(feed: Feed, role: str, theme: str) -> list[BaseRoute]:
    """The routes for watching a run: the page and its event stream. An audience has no others."""
    page, events = live_page(role, theme), _Events(feed)

    async def home(request: Request) -> Response:
        return respond(page)

    stream = [Route("/events", events, methods=["GET"]), WebSocketRoute("/events", events)]
    return [Route("/", home), *stream]


class _Events:
    """The stream as Server-Sent Events, or the same text over a WebSocket.

    The page takes the WebSocket. A browser allows only six HTTP connections to a server, so the
    streams of six tabs would leave none for the controls.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed, self._viewers = feed, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._viewers += 1
        try:
            await self._answer(HTTPConnection(scope))(scope, receive, send)
        finally:
            self._viewers -= 1

    def _answer(self, asked: HTTPConnection) -> ASGIApp:
        seen = asked.headers.get("last-event-id") or asked.query_params.get("after", "0")
        if not (seen.isdecimal() and len(seen) < 16):
            return PlainTextResponse("Last-Event-ID must be the number of an event.", 400)
        if self._viewers > MOST_VIEWERS:
            return PlainTextResponse(f"This link already has {MOST_VIEWERS} viewers.", 503)
        stream = self._feed.follow(int(seen))
        if asked.scope["type"] == "http":
            return StreamingResponse(stream, 200, {"x-accel-buffering": "no"}, "text/event-stream")

        async def over_websocket(scope: Scope, receive: Receive, send: Send) -> None:
            socket = WebSocket(scope, receive, send)
            with contextlib.suppress(WebSocketDisconnect):
                await socket.accept()
                async for messages in stream:
                    await socket.send_text(messages.decode())
                await socket.close()

        return over_websocket


class Api(NamedTuple):
    """Routes under /v1, which take their token as a bearer key."""

    key: str
    routes: list[Route]
    refusal: Response


class _Guard:
    """Checks each request's Host, Origin and token, and adds security headers to the response."""

    def __init__(self, address: Address, sites: Sites, api: Api | None) -> None:
        self.address, self.tokens = address, [token.encode() for token in sites]
        self.api = api
        sites = {**sites, "v1": api.routes} if api else sites
        self.app = Starlette(routes=[Mount(f"/{t}", routes=routes) for t, routes in sites.items()])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers, app = Headers(scope=scope), cast(ASGIApp, self.app)
        if self.api and scope["path"].startswith("/v1/"):
            # No other site can send the key, so any host name will do, such as a container's.
            given = headers.get("authorization", "").rpartition(" ")[2].encode(errors="replace")
            app = app if hmac.compare_digest(given, self.api.key.encode()) else self.api.refusal
        elif refusal := self._refusal(headers, scope["path"]):
            app = PlainTextResponse(refusal, 403)
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self.address.answers_to(host):
            return "This server does not answer to that name. Use the link as it was printed."
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return "Another site may not use this server."
        given = path.removeprefix("/").partition("/")[0].encode(errors="replace")
        return None if any(hmac.compare_digest(given, t) for t in self.tokens) else WRONG_TOKEN


class Server(uvicorn.Server):
    """Uvicorn, run on the caller's event loop.

    The caller owns the terminal, so this server handles no signals and prints nothing.
    """

    def __init__(self, address: Address, sites: Sites, api: Api | None = None) -> None:
        log = logging.getLogger("uvicorn")
        log.handlers, log.propagate = [logging.NullHandler()], False
        config = uvicorn.Config(
            _Guard(address, sites, api),
            http="h11",
            ws="wsproto",
            ws_max_size=1024,  # the page sends nothing over it
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        config.load()
        super().__init__(config)
        self._socket = address.socket
        self._task: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    def start(self) -> None:
        self._task = asyncio.create_task(self.serve([self._socket]))

    async def aclose(self) -> None:
        self.should_exit = True
        if self._task and not (await asyncio.wait([self._task], timeout=GRACE))[0]:
            for connection in list(self.server_state.connections):
                connection.transport.abort()
            await asyncio.wait([self._task], timeout=GRACE)
            self._task.cancel()
        self._socket.close()


class Share(Server):
    def __init__(self, host: str | None, port: str | None, *, requests: bool = False) -> None:
        address, token = Address(host, port), new_token(AUDIENCE_TOKEN)
        self.feed, self.url = Feed(Shows(requests)), address.link(token)
        self.lines = [f"Audience link (read-only): {self.url}", *address.advice()]
        super().__init__(address, {token: watching(self.feed, "audience", "auto")})

    async def aclose(self) -> None:
        self.feed.close()
        await super().aclose()
