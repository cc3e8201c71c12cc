"""The `embedded` backend: `Chat`, talking to an engine that it starts when it is first needed."""

import asyncio
import contextlib
import importlib
import os
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import replace

from agent.backends import catalogue
from agent.backends.base import BackendError, ModelInfo, Piece, Request, Transient
from agent.backends.chat import Chat
from agent.backends.embedded import prompt_cache
from agent.backends.embedded.engine import WAIT, Engine, window_for
from agent.backends.wire.remote import LONGEST_LOCAL
from agent.support.files import InputError
from agent.support.threads import in_thread


class Embedded:
    name = "embedded"

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        window: int | None = None,
        temperature: float | None = None,
        max_reply_tokens: int | None = None,
        small: bool | None = None,
    ) -> None:
        """`model` is a name from `mini-agent models`, or a GGUF file. It is never downloaded."""
        self._wanted, self._window, self._small = os.fspath(model or ""), window, small
        self._temperature, self._longest = temperature or 0, max_reply_tokens or LONGEST_LOCAL
        # Gets what the engine is busy with, how much of that is done, and the total.
        self.report: Callable[[str, int, int], None] = lambda doing, done, total: None
        self._entry: catalogue.Model | None = None
        self._engine: Engine | None = None
        self._chat: Chat | None = None
        self._held: Request | None = None  # the start of a prompt that the engine has read

    @property
    def model(self) -> str:
        return self._entry.name if self._entry else self._wanted or catalogue.find().name

    @property
    def small(self) -> bool | None:
        if self._small is not None:
            return self._small
        return self._chat.small if self._chat else catalogue.is_small(self.model)

    async def describe(self) -> ModelInfo:
        engine, chat = await self._start()
        async with self._explained(engine):
            return replace(await chat.describe(), grammar=True)

    async def warm_up(self, request: Request) -> None:
        """Load the model, and have it read the part of `request` that every task starts with."""
        engine, _ = await self._start()
        system, examples = self._as_sent(request).system, request.messages[: request.fixed]
        if (start := Request(system, examples, request.tools)) != self._held:
            doing = "reading the prompt"
            with self._busy(doing):
                await prompt_cache.warm_up(engine, start, lambda *done: self.report(doing, *done))
            self._held = start

    async def complete(self, request: Request) -> AsyncGenerator[Piece]:
        engine, chat = await self._start()
        await self.warm_up(request)
        reply = chat.complete(self._as_sent(request))
        async with self._explained(engine), contextlib.aclosing(reply):
            async for piece in reply:
                yield piece

    async def engine_for(self, request: Request) -> tuple[Engine, Request]:
        """The running engine, and the request as it gets it."""
        engine, _ = await self._start()
        if self._held is None:
            await self.warm_up(request)
        return engine, self._as_sent(request)

    async def aclose(self) -> None:
        """End the engine. Another run would start it again."""
        engine, chat, self._engine, self._chat = self._engine, self._chat, None, None
        if engine:
            engine.close()
        if chat:
            await chat.aclose()

    async def _start(self) -> tuple[Engine, Chat]:
        if self._engine and not self._engine.alive:
            await self.aclose()
        entry = self._entry = self._entry or _installed(self._wanted)
        if self._engine is None:
            window = self._window or window_for(entry.file)
            self._engine, self._held = Engine(entry.file, window), None
        engine = self._engine
        if not engine.url:
            with self._busy("loading the model"):
                sdk = in_thread(importlib.import_module, "openai")  # slow too, so done meanwhile
                await asyncio.gather(in_thread(engine.wait), sdk)
        self._chat = self._chat or Chat(
            entry.name,
            engine.url,
            api_key=engine.key,
            temperature=self._temperature,
            max_reply_tokens=self._longest,
        )
        self._chat.facts_wait = WAIT  # on a busy machine, a slow answer is still the true one
        return engine, self._chat

    def _as_sent(self, request: Request) -> Request:
        """The suffix switches the template's own text off, and native tools are part of that."""
        suffix = "" if request.tools else catalogue.prompting_for(self.model).system_suffix
        return replace(request, system=request.system + suffix)

    @contextlib.contextmanager
    def _busy(self, doing: str) -> Iterator[None]:
        self.report(doing, 0, 0)
        try:
            yield
        finally:
            self.report("", 0, 0)

    @contextlib.asynccontextmanager
    async def _explained(self, engine: Engine) -> AsyncGenerator[None]:
        """To `Chat` a crash looks like a bad connection, which it would try again."""
        try:
            yield
        except Transient:
            await in_thread(engine.check)
            raise


def _installed(name: str) -> catalogue.Model:
    try:
        model = catalogue.find(name)
    except InputError as error:
        raise BackendError(str(error)) from None
    if not model.installed:
        raise BackendError(catalogue.how_to_pull(model))
    return model
