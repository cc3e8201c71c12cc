"""Have the engine hold the fixed start of a prompt: restored from disk, or else read and saved."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import replace

from agent.backends.base import Message, Request
from agent.backends.chat import conversation
from agent.backends.embedded.engine import Engine
from agent.backends.embedded.prompt_cache import PromptCache
from agent.backends.wire import http
from agent.threads import in_thread

TASK = "\u2063the task\u2063"  # marks the place of the task in the chat template's text
WAIT = 120.0  # seconds for the engine to save or restore


class WarmUp:
    """Any of this may fail in silence: the request itself then reads the prompt, or says why."""

    def __init__(self, engine: Engine, report: Callable[[int, int], None]) -> None:
        """`report` gets the tokens that have been read, and their total."""
        self._engine, self._report, self._cache = engine, report, PromptCache(engine.file)

    async def run(self, start: Request) -> None:
        import httpx2

        url, headers = self._engine.url, {"Authorization": f"Bearer {self._engine.key}"}
        # The engine hangs up just after a stream, and a request on that connection would be lost.
        headers["Connection"] = "close"
        self._http = await in_thread(http.client, url, base_url=url, headers=headers)
        async with self._http:
            with contextlib.suppress(httpx2.HTTPError, OSError):
                prefixes = [await self._prefix(start)]
                if start.messages and start.messages[-1].role == "user":
                    # That is the workspace's own text. The part before it serves every workspace.
                    prefixes.append(
                        await self._prefix(replace(start, messages=start.messages[:-1]))
                    )
                await self._hold(list(filter(None, prefixes)))

    async def _hold(self, prefixes: list[str]) -> None:
        """Each prefix is a part of the one before it, and what is saved of it need not be read."""
        if prefixes and not await self._restore(prefixes[0]):
            await self._hold(prefixes[1:])
            await self._save(prefixes[0], await self._read(prefixes[0]))

    async def _prefix(self, start: Request) -> str:
        """The text that the model's chat template puts ahead of the task."""
        request = replace(start, messages=(*start.messages, Message("user", TASK)))
        written = await http.ask(self._http, "/apply-template", WAIT, conversation(request))
        prefix, found, _ = http.string(written.get("prompt")).partition(TASK)
        return prefix if found else ""

    async def _restore(self, prefix: str) -> bool:
        file = await in_thread(self._cache.find, prefix)
        if file and not await self._slot("restore", file.name):
            file.unlink()  # whole, and yet no use: another kind of processor wrote it, perhaps
            return False
        return bool(file)

    async def _read(self, prefix: str) -> int:
        """Have the engine read the prefix, and return its length in tokens."""
        body = {"prompt": prefix, "n_predict": 0, "stream": True, "return_progress": True}
        tokens = 0
        async with self._http.stream("POST", "/completion", json=body) as response:
            async for line in response.aiter_lines():
                event = json.loads(line[5:]) if line.startswith("data:") else {}
                if progress := event.get("prompt_progress"):
                    self._report(max(progress["processed"], progress["cache"]), progress["total"])
                tokens = event.get("tokens_evaluated", tokens)
        return tokens

    async def _save(self, prefix: str, tokens: int) -> None:
        draft = self._cache.draft()
        try:
            saved = await self._slot("save", draft.name)
            if saved.get("n_saved") == tokens:  # more: another agent's task came in between
                await in_thread(self._cache.keep, draft, prefix)
        finally:
            draft.unlink(missing_ok=True)

    async def _slot(self, action: str, name: str) -> http.Json:
        return await http.ask(self._http, f"/slots/0?action={action}", WAIT, {"filename": name})
