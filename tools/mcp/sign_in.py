"""Sign in to a server with OAuth. The SDK does the protocol, and keeps the tokens."""

import contextlib
import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

import httpx2
from mcp.client.oauth import FileOAuthStore, OAuthApp, authorize_in_browser

from tools.host import Field, Form, NobodyThere
from tools.mcp.config import ServerConfig
from tools.mcp.setup import Setup

Waiting = Callable[[], contextlib.AbstractContextManager[None]]  # time limits stand still in it
STEPS = (
    "Open this in a browser, and sign in:\n{url}\n"
    "If that browser is on another machine, it ends on a page that does not load. Paste that "
    "page's address here."
)


class SignIn:
    def __init__(self, config: ServerConfig, setup: Setup, waiting: Waiting) -> None:
        self._name, self._host, self._waiting = config.name, setup.host, waiting
        self.problem = ""  # why it did not happen, and the fix
        # Only its owner can read the file.
        store = FileOAuthStore(setup.folder / "sign-ins", encryption_key=None)
        app = OAuthApp("mini-agent", store=store, authorization_handler=self._authorize)
        self.auth = app.auth(config.url, user_id="local")

    async def _authorize(self, auth: Any, challenge: Any) -> None:
        with self._waiting():
            await authorize_in_browser(auth, challenge, open_url=self._open)

    async def _open(self, start: str) -> None:
        """`start` is the SDK's listener on this machine, which redirects to the real page."""
        async with httpx2.AsyncClient(trust_env=False) as listener:
            url = (await listener.get(start)).headers["location"]
            if opened := _has_browser():
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            try:
                entries = await self._host.fill(_form(self._name, url))
            except NobodyThere:
                if opened:
                    return
                self.problem = "it needs a sign-in. Run `mini-agent tools` once on a terminal"
                raise
            if entries is None:
                self.problem = "the sign-in was declined"
                raise NobodyThere
            await listener.get(start.rpartition("/")[0] + entries["address"])


def _has_browser() -> bool:
    """Without a screen, Python would start a text browser on top of the app."""
    screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(os.environ.get("BROWSER") or (screen and "SSH_CONNECTION" not in os.environ))


def _form(name: str, url: str) -> Form:
    def read(entries: dict[str, str]) -> dict[str, Any]:
        pasted = urlsplit(entries["address"].strip())
        if parse_qs(pasted.query).get("state") != parse_qs(urlsplit(url).query).get("state"):
            raise ValueError("That is not the address at which this sign-in ended.")
        return {"address": f"/{pasted.path.lstrip('/')}?{pasted.query}"}

    return Form(f"Sign in to {name}", STEPS.format(url=url), (Field("address", "Address"),), read)
