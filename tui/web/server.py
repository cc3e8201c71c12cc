"""The HTTP server.

Every URL starts with a secret token, which selects a site: the driver's or the audience's.
Nothing is served without a token.
"""

import asyncio
import contextlib
import hmac
import logging
from collections.abc import Iterator
from typing import NamedTuple, cast

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tui.web.address import Address
from tui.web.feed import Feed
from tui.web.page import Page, live_page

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


def respond(page: Page) -> Response:
    policy = f"{page.policy}; frame-ancestors 'none'"
    return HTMLResponse(page.html, headers={"content-security-policy": policy})


def watching(feed: Feed, role: str, theme: str) -> list[Route]:
    """The routes for watching a run: the page and its event stream. An audience has no others."""
    page = live_page(role, theme)
    viewers = 0

    async def home(request: Request) -> Response:
        return respond(page)

    class Events:
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            nonlocal viewers
            viewers += 1
            try:
                await _events(Request(scope), feed, viewers)(scope, receive, send)
            finally:
                viewers -= 1

    return [Route("/", home), Route("/events", Events(), methods=["GET"])]


def _events(request: Request, feed: Feed, viewers: int) -> Response:
    seen = request.headers.get("last-event-id") or request.query_params.get("after", "0")
    if not (seen.isdecimal() and len(seen) < 16):
        return PlainTextResponse("Last-Event-ID must be the number of an event.", 400)
    if viewers > MOST_VIEWERS:
        return PlainTextResponse(f"This link already has {MOST_VIEWERS} viewers.", 503)
    unbuffered = {"x-accel-buffering": "no"}
    return StreamingResponse(feed.follow(int(seen)), 200, unbuffered, "text/event-stream")


class Api(NamedTuple):
    """Routes under /v1, which take their token as a bearer key."""

    key: str
    routes: list[Route]
    refusal: Response


class _Guard:
    """Checks each request's Host, Origin and token, and adds security headers to the response."""

    def __init__(self, address: Address, sites: dict[str, list[Route]], api: Api | None) -> None:
        self.address, self.tokens = address, [token.encode() for token in sites]
        self.api = api
        sites = sites | ({"v1": api.routes} if api else {})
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

    def __init__(
        self, address: Address, sites: dict[str, list[Route]], api: Api | None = None
    ) -> None:
        log = logging.getLogger("uvicorn")
        log.handlers, log.propagate = [logging.NullHandler()], False
        config = uvicorn.Config(
            _Guard(address, sites, api),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        config.load()
        super().__init__(config)
        self._socket = address.socket

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    def start(self) -> None:
        self._task = asyncio.create_task(self.serve([self._socket]))

    async def aclose(self) -> None:
        self.should_exit = True
        if not (await asyncio.wait([self._task], timeout=GRACE))[0]:
            for connection in list(self.server_state.connections):
                connection.transport.abort()
            await asyncio.wait([self._task], timeout=GRACE)
        self._task.cancel()
