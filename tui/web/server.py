"""The HTTP server.

Every URL starts with a secret token, which selects a site: the driver's or the audience's.
Nothing is served without a token.
"""

import asyncio
import contextlib
import errno
import getpass
import hmac
import ipaddress
import json
import logging
import os
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from agent.support.files import InputError
from agent.support.text import clip
from tui.settings import values
from tui.web.feed import Feed
from tui.web.markup import live_page
from tui.web.view import Shows

USUAL_PORT = 8742
PORT = values.number(int, 0, 65535)
MOST_VIEWERS = 500  # on each link
GRACE = 0.5  # seconds that a stalled viewer gets when the server closes
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",  # each page has the rest in its head
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
WRONG_HOST = "This server does not answer to that name. Use the link as it was printed."
WRONG_TOKEN = "This link is incomplete or out of date. Use the one that mini-agent printed."
Sites = Mapping[str, Sequence[BaseRoute]]  # by token
AUDIENCE_TOKEN = 14  # letters: 70 bits, and short enough to type from a slide


class Address:
    """A socket, its links, and the host names that it accepts."""

    def __init__(self, host: str | None, port: str | None) -> None:
        """Binds at once, so that a busy port is known before anything else starts."""
        self.host = (host or "").strip().strip("[]").lower() or "127.0.0.1"
        number = None if port is None else values.checked(PORT, port, "--port")
        self.socket = _listen(self.host, number)
        self.ip = ipaddress.ip_address(self.socket.getsockname()[0])
        self.port: int = self.socket.getsockname()[1]
        self._name = _outward_name() if self.ip.is_unspecified else _bracketed(self.host)

    def link(self, token: str) -> str:
        return f"http://{self._name}:{self.port}/{token}/"

    def advice(self) -> list[str]:
        """Lines to print under the link: a warning, or the command for an SSH tunnel."""
        if not self.ip.is_loopback:
            return ["Other machines can open this, and its traffic is not encrypted."]
        match os.environ.get("SSH_CONNECTION", "").split():
            case [_, _, server, port]:
                forward = f"-L {self.port}:{_bracketed(str(self.ip))}:{self.port}"
                flag = "" if port == "22" else f" -p {port}"
                return [f"On your own machine, first run: ssh {forward} -N{flag} {_user()}{server}"]
        return []

    def answers_to(self, host: str) -> bool:
        """Whether to accept a request with this Host header.

        This stops DNS rebinding, where another site points its own name at this server. That
        attack needs a DNS name, so names are checked more strictly than IP addresses. The port
        is ignored, because a tunnel may change it.
        """
        match = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", host.lower())
        name = (match[1] or match[2]) if match else ""
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or not self.ip.is_loopback
        own = socket.gethostname().lower()
        outward = () if self.ip.is_loopback else (own, f"{own}.local")
        return name in ("localhost", self.host, *outward)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if host.count(":") > 1 else socket.AF_INET
    number = USUAL_PORT if port is None else port
    try:
        return socket.create_server((host, number), family=family, backlog=512)
    except (OSError, TypeError, ValueError) as error:
        code = getattr(error, "errno", None)
    if code == errno.EADDRINUSE and port is None:
        return _listen(host, 0)
    if code in (errno.EADDRINUSE, errno.EACCES):
        problem = "is in use" if code == errno.EADDRINUSE else "is reserved"
        raise InputError(f"Port {number} {problem}. Pass another --port, or 0 for any free one.")
    raise InputError(
        f"--host {clip(host, 80)!r} is no address of this machine. "
        "Use 127.0.0.1, or 0.0.0.0 to let other machines in."
    )


def _outward_name() -> str:
    """The IP address at which other machines on the network reach this one.

    Connecting a UDP socket makes the system choose that address, and sends nothing.
    """
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))  # reserved for documentation; only its route is looked up
        return str(probe.getsockname()[0])
    return socket.gethostname()


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _user() -> str:
    with contextlib.suppress(OSError, KeyError):  # a container's user may have no name
        return f"{getpass.getuser()}@"
    return ""


def new_token(length: int) -> str:
    """A random secret for a link, with five bits in each character.

    It has no l, o, 0 or 1, which are easy to confuse on a projector.
    """
    return "".join("abcdefghijkmnpqrstuvwxyz23456789"[byte % 32] for byte in os.urandom(length))


def watching(feed: Feed, role: str, theme: str) -> list[BaseRoute]:
    """The routes for watching a run: the page and its event stream. An audience has no others."""
    page, events = HTMLResponse(live_page(role, theme)), _Events(feed)
    stream = [Route("/events", events, methods=["GET"]), WebSocketRoute("/events", events)]
    return [Route("/", page, methods=["GET"]), *stream]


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


async def json_of(request: Request, largest: int) -> Any:
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(415, "Send the request as application/json.")
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > largest:
            limit = f"That is over the limit of {largest // 2**20} MB."
            raise HTTPException(413, f"{limit} Put the text in a file.")
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _guarded(address: Address, sites: Sites, api: ASGIApp | None) -> ASGIApp:
    """Checks each request's Host, Origin and token."""
    pages = Starlette(routes=[Mount(f"/{token}", routes=routes) for token, routes in sites.items()])

    def app_for(headers: Headers, path: str) -> ASGIApp:
        if api and path.startswith("/v1/"):
            return api  # no other site can send its key, so any host will do, as a container's
        host, origin = headers.get("host", ""), headers.get("origin")
        if not address.answers_to(host):
            return PlainTextResponse(WRONG_HOST, 403)
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Another site may not use this server.", 403)
        given = path.removeprefix("/").partition("/")[0].encode(errors="replace")
        known = any(hmac.compare_digest(given, token.encode()) for token in sites)
        return pages if known else PlainTextResponse(WRONG_TOKEN, 403)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await app_for(Headers(scope=scope), scope["path"])(scope, receive, send)

    return app


class Server(uvicorn.Server):
    """Uvicorn, run on the caller's event loop.

    The caller owns the terminal, so this server handles no signals and prints nothing.
    """

    def __init__(self, address: Address, sites: Sites, api: ASGIApp | None = None) -> None:
        log = logging.getLogger("uvicorn")
        log.handlers, log.propagate = [logging.NullHandler()], False
        config = uvicorn.Config(
            _guarded(address, sites, api),
            http="h11",
            ws="wsproto",
            ws_max_size=1024,  # the page sends nothing over it
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=list(HEADERS.items()),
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
        if replies := self.server_state.tasks:  # uvicorn would hang up on a viewer who is behind
            await asyncio.wait(replies, timeout=GRACE)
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
