"""Serve a read-only link, so that an audience can watch the terminal app in a browser."""

from typing import TYPE_CHECKING

from agent.support.threads import in_thread
from tui.web.address import Address, new_token
from tui.web.feed import Feed
from tui.web.view import Shows

if TYPE_CHECKING:
    from tui.web.server import Server

AUDIENCE_TOKEN = 14  # letters: 70 bits, and short enough to type from a slide


class Share:
    def __init__(self, host: str | None, port: str | None, *, requests: bool = False) -> None:
        self._address, self._token = Address(host, port), new_token(AUDIENCE_TOKEN)
        self.feed = Feed(Shows(requests))
        self._server: Server | None = None
        self.url = self._address.link(self._token)
        self.lines = [f"Audience link (read-only): {self.url}", *self._address.advice()]

    async def start(self) -> None:
        server = await in_thread(self._build)
        if self._address.socket.fileno() >= 0:  # the app may have ended in the meantime
            self._server = server
            server.start()

    def _build(self) -> "Server":
        from tui.web.server import Server, watching

        return Server(self._address, {self._token: watching(self.feed, "audience", "auto")})

    async def aclose(self) -> None:
        self.feed.close()
        if self._server:
            await self._server.aclose()
        self._address.socket.close()
