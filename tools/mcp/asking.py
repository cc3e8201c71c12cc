"""Answer a server's own requests: roots, elicitation, sampling and a sign-in."""

import asyncio
import contextlib
import contextvars
import json
import os
import sys
import threading
import webbrowser
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

import httpx2
from mcp import types
from mcp.client.oauth import FileOAuthStore, OAuthApp, OAuthError, authorize_in_browser

from agent.backends.base import BackendError, Message, Request
from agent.budget import Clock, standing_still
from agent.calling.arguments import ArgumentError, check
from agent.calling.context import CALL
from agent.calling.schema import Schema
from agent.support.text import clip
from tools.host import HOST, Field, Form, Host, NobodyThere
from tools.mcp.config import ServerConfig
from tools.mcp.setup import Setup

T = TypeVar("T")
MOST_FIELDS = 100
NOBODY = "it needs a sign-in. Run `mini-agent tools` once on a terminal"
SIGN_IN = (
    "Open this in a browser, and sign in:\n{url}\n"
    "If that browser is on another machine, it ends on a page that does not load. Paste that "
    "page's address here."
)


class Asking:
    def __init__(
        self, config: ServerConfig, setup: Setup, calls: list[contextvars.Context], start: Clock
    ) -> None:
        """`calls` has the context of each call that the server is at work on."""
        self.config, self._setup, self._calls, self._start = config, setup, calls, start
        self.not_signed_in = ""  # why, and the fix

    def _waiting(self) -> contextlib.AbstractContextManager[None]:
        calls = (call.clock for context in self._calls if (call := context.get(CALL)))
        return standing_still((self._start, *calls))

    async def roots(self, context: Any) -> types.ListRootsResult:
        folders = _named_folders(self.config) or [self._setup.workspace]
        roots = (types.Root(uri=f.resolve().as_uri(), name=f.resolve().name) for f in folders)  # type: ignore[arg-type]
        return types.ListRootsResult(roots=list(roots))

    async def elicit(self, context: Any, params: Any) -> types.ElicitResult:
        title = f"The MCP server {self.config.name!r} asks"
        if url := getattr(params, "url", None):
            form = Form(title, f"{params.message}\nTo go on, open this and then accept:\n{url}")
        else:
            form = form_for(title, params.message, params.requested_schema)
        try:
            values = await self._for_the_call(lambda host: host.fill(form))
        except NobodyThere:
            return types.ElicitResult(action="cancel")
        if values is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content=None if url else values)

    async def sample(self, context: Any, params: Any) -> Any:
        request = Request(
            params.system_prompt or "",
            tuple(map(_message, params.messages)),
            stop=tuple(params.stop_sequences or ()),
            reply_tokens=params.max_tokens,
        )
        try:
            model, text = await self._for_the_call(lambda h: h.sample(self.config.name, request))
        except (BackendError, NobodyThere) as error:
            return types.ErrorData(code=-1, message=str(error) or "Nobody is there to allow it.")
        content = types.TextContent(type="text", text=text)
        return types.CreateMessageResult(role="assistant", content=content, model=model)

    async def _for_the_call(self, work: Callable[[Host], Coroutine[Any, Any, T]]) -> T:
        """A request does not say which call it belongs to. It never goes to another's person."""
        hosts = {call.get(HOST, self._setup.host) for call in self._calls} or {self._setup.host}
        if len(hosts) > 1:
            raise NobodyThere
        with self._waiting():
            own = self._calls[-1].copy() if self._calls else None
            return await asyncio.create_task(work(hosts.pop()), context=own)

    def sign_in(self) -> httpx2.Auth | None:
        """The SDK does OAuth, and keeps the tokens in a file that only its owner can read."""
        if "authorization" not in map(str.lower, self.config.headers):
            with contextlib.suppress(OAuthError, ValueError):  # OAuth is not for every URL
                store = FileOAuthStore(self._setup.folder / "sign-ins", encryption_key=None)
                app = OAuthApp("mini-agent", store=store, authorization_handler=self._authorize)
                return app.auth(self.config.url, user_id="local")
        return None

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
                entries = await self._setup.host.fill(_sign_in_form(self.config.name, url))
            except NobodyThere:
                if opened:
                    return
                self.not_signed_in = NOBODY
                raise
            if entries is None:
                self.not_signed_in = "the sign-in was declined"
                raise NobodyThere
            await listener.get(start.rpartition("/")[0] + entries["address"])


def _has_browser() -> bool:
    """Without a screen, Python would start a text browser on top of the app."""
    screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(os.environ.get("BROWSER") or (screen and "SSH_CONNECTION" not in os.environ))


def _sign_in_form(name: str, url: str) -> Form:
    def read(entries: dict[str, str]) -> dict[str, Any]:
        pasted = urlsplit(entries["address"].strip())
        if parse_qs(pasted.query).get("state") != parse_qs(urlsplit(url).query).get("state"):
            raise ValueError("That is not the address at which this sign-in ended.")
        return {"address": f"/{pasted.path.lstrip('/')}?{pasted.query}"}

    address = Field("address", "Address")
    return Form(f"Sign in to {name}", SIGN_IN.format(url=url), (address,), read)


def _named_folders(config: ServerConfig) -> list[Path]:
    """A file server takes the roots in place of the folders that end its command line.

    So those are its roots, and the workspace does not widen what the user gave it.
    """
    folders = []
    for before, word in reversed(list(pairwise(("", *config.args)))):
        path = Path(config.cwd, word)
        if not (word and os.path.isdir(path)) or before.startswith("-"):
            break
        folders.append(path)
    return folders[::-1]


def _message(message: Any) -> Message:
    parts = message.content if isinstance(message.content, list) else [message.content]
    images = (f"data:{p.mime_type};base64,{p.data}" for p in parts if p.type == "image")
    text = "\n".join(part.text for part in parts if part.type == "text")
    return Message(message.role, text, images=tuple(images))


def form_for(title: str, message: str, schema: Schema) -> Form:
    """A form with a line of text for each property."""
    properties, required = schema.get("properties") or {}, schema.get("required") or ()
    fields = []
    for name, entry in list(properties.items())[:MOST_FIELDS]:
        default = entry.get("default", "")
        default = ", ".join(map(str, default)) if isinstance(default, list) else default
        label = clip(str(entry.get("title") or name), 60) + " (required)" * (name in required)
        about = clip(str(entry.get("description", "")), 200)
        hint = " · ".join(filter(None, (about, _kind(entry))))
        text = default if isinstance(default, str) else json.dumps(default)
        fields.append(Field(name, label, hint, text))
    return Form(title, message, tuple(fields), partial(_values, schema))


def _kind(entry: Schema) -> str:
    if entry.get("type") == "array":
        return f"with commas: {_kind(entry.get('items') or {})}"
    titled = entry.get("oneOf") or entry.get("anyOf") or ()
    choices = entry.get("enum") or [f"{c.get('const')} ({c.get('title')})" for c in titled]
    words = {"boolean": "yes or no", "integer": "a whole number", "number": "a number"}
    kind = words.get(str(entry.get("type")), str(entry.get("format", "")))
    return ", ".join(map(str, choices)) or kind


def _values(schema: Schema, typed: dict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {name: text.strip() for name, text in typed.items() if text.strip()}
    for name, text in values.items():
        if schema["properties"][name].get("type") == "array":
            values[name] = [item.strip() for item in text.split(",")]
    try:
        return check(schema, values)
    except ArgumentError as error:  # it names a property, and the person sees its title
        name = str(error.path[0]) if error.path else ""
        title = (schema.get("properties") or {}).get(name, {}).get("title") or name
        raise ValueError(str(error).replace(repr(name), repr(title), 1)) from None
