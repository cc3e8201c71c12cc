"""What the MCP servers may ask of a conversation: its person, and its model."""

import asyncio
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from typing import Any

from agent import events as ev
from agent.backends import BackendError, Request
from agent.budget import Clock
from agent.calling.context import CALL
from agent.conversation.state import caller
from agent.model.reply import RawReply, pieces_of
from agent.react import Text
from agent.support.text import count_tokens
from tools.host import Form, Host
from tui.present.safe import exposed
from tui.settings import Settings

Fill = Callable[[Form], Awaitable[dict[str, Any] | None]]


class Hosting(Host):
    def __init__(self, settings: Settings) -> None:
        self.ask: Fill = super().fill  # whoever has a person to ask replaces it
        self._settings, self._turn = settings, asyncio.Lock()

    async def fill(self, form: Form) -> dict[str, Any] | None:
        async with self._turn:
            return await self.ask(form)

    async def sample(self, server: str, request: Request) -> tuple[str, str]:
        """Only during a call, so that the run's model answers and its budget pays."""
        run, call = caller(), CALL.get()
        if not (run and call and run.model.live):
            raise BackendError("No model is at work, so there is none to ask.")
        if stop := run.budget.spent_for_good(run.history.run):
            raise BackendError(str(stop))
        said = "\n".join(filter(None, (request.system, *(m.content for m in request.messages))))
        if not await self._allows(server, said):
            raise BackendError("The user did not allow it.")
        raw = RawReply(call.action.step, request, Text())
        reply = run.model.backend.complete(request)
        async for piece in pieces_of(reply, Clock(), None, person=False):
            raw.add(piece)
        usage = raw.usage(count_tokens(said), run.model.info).to_dict()
        await run.outbox.put(ev.Nested(call.action.step, call.action.id, server, usage))
        return run.model.names[1], raw.text.rpartition("</think>")[2].strip()

    async def _allows(self, server: str, said: str) -> bool:
        """A rule for the server's tools does not let it spend the user's tokens."""
        name, written = f"sampling:{server.lower()}", self._settings.approval.items()
        own = ((p.lower(), rule) for p, rule in written if p.lower().startswith("sampling:"))
        rules = {rule for pattern, rule in own if pattern == name or fnmatchcase(name, pattern)}
        if "deny" in rules or rules == {"allow"} or self._settings.yes:
            return "deny" not in rules
        form = Form(f"Let the MCP server {server} ask your model?", exposed(said))
        return await self.fill(form) is not None
