"""One server, kept by one task, since the SDK's client must be left by the task that entered it."""

import asyncio
import contextvars
import importlib
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from agent.budget import Clock, Stop
from agent.keys import redact
from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import ToolError
from tools.mcp.config import ServerConfig
from tools.mcp.content import Content, content_of
from tools.mcp.offers import Offers
from tools.mcp.setup import Log, Setup, first_of

START_SECONDS = 60.0  # npx and uvx download a server on its first start
STOP_SECONDS = 3.0
T = TypeVar("T")


class Server:
    def __init__(self, config: ServerConfig, log: Log, setup: Setup) -> None:
        self.config, self.setup, self._log = config, setup, log
        self.state = "starting"  # or "ready", "stopped", or "failed: " with the cause and the fix
        self.offers = Offers()  # kept after a failure, so that the next call can restart it
        self._calls: list[contextvars.Context] = []  # of those that it is at work on
        self._client: Any = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()

    def start(self) -> None:
        if self._task is None or self._task.done():
            self.state = "starting"
            self._settled = settled = asyncio.Event()
            self._task = asyncio.create_task(self._keep(), context=contextvars.Context())
            self._task.add_done_callback(lambda _: settled.set())

    async def ready(self) -> None:
        if self._task and not self._task.done():
            await self._settled.wait()

    async def aclose(self) -> None:
        task = self._task
        for _ in range(2):  # the second cancel ends a shutdown that hangs
            if task and task.cancel():
                await asyncio.wait([task], timeout=STOP_SECONDS)
        if self._task is task and self.state == "starting":  # cancelled before it began
            self.state = "stopped"

    async def read(self, uri: str) -> Content:
        return self.content((await self.request(lambda c: c.read_resource(uri))).contents)

    async def prompt(self, name: str, arguments: dict[str, str]) -> Content:
        result = await self.request(lambda client: client.get_prompt(name, arguments))
        return self.content(message.content for message in result.messages)

    def content(self, parts: Iterable[Any]) -> Content:
        return content_of(parts, self.setup.folder / "images")

    async def request(self, ask: Callable[[Any], Awaitable[T]]) -> T:
        """`ask` gets the SDK's client, on the event loop that the server was started on."""
        home = self._task.get_loop() if self._task else None
        if home and home is not asyncio.get_running_loop() and home.is_running():
            there = asyncio.run_coroutine_threadsafe(self.request(ask), home)
            return await asyncio.wrap_future(there)
        self._calls.append(context := contextvars.copy_context())
        try:
            return await self._request(ask)
        finally:
            self._calls[:] = [other for other in self._calls if other is not context]

    async def _request(self, ask: Callable[[Any], Awaitable[T]], retry: bool = True) -> T:
        if self._task and not self._task.done() and self._settled.is_set() and not self._client:
            await asyncio.wait([self._task])  # it is on its way down
        self.start()
        await self.ready()
        if (client := self._client) is None:
            raise ToolError(f"the server {self.config.name} {self.state}")
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        task = self._task
        try:
            return await ask(client)
        except Exception as error:
            if isinstance(error, SessionNotFoundError) and retry:  # so the call did not run
                if self._client is client:
                    self._client = None
                    await self.aclose()
                return await self._request(ask, retry=False)
            if self._client is client and not isinstance(error, ConnectionClosedError):
                raise ToolError(_cause(error)) from None
        # Never sent again unasked: the call may have done its work before the server died.
        if task and not (await asyncio.wait([task], timeout=STOP_SECONDS))[0]:
            task.cancel()
            await asyncio.wait([task], timeout=STOP_SECONDS)
        raise ToolError(
            f"the server {self.config.name} stopped during the call, which may or may not have "
            "taken effect. The next call starts it again."
        )

    async def _keep(self) -> None:
        problem = self._log.last = ""
        try:
            self.setup.on_change()
            config, clock = await self.setup.filled(self.config), Clock(START_SECONDS)
            await clock.wait(self._serve(config, clock))
        except Stop:
            where = 'Check its "url"' if self.config.url else f"See {self._log.path}"
            problem = f"no answer in {START_SECONDS:g} seconds. {where}"
        except Exception as error:
            problem = _cause(error)
        finally:
            self.state = f"failed: {redact(problem)}" if problem else "stopped"
        self.setup.on_change()

    async def _serve(self, config: ServerConfig, clock: Clock) -> None:
        await in_thread(importlib.import_module, "tools.mcp.transports")
        from tools.mcp.asking import Asking
        from tools.mcp.transports import connected

        asking = Asking(config, self.setup, self._calls, clock)
        async with connected(asking, self._log, self.offers.tidy) as (client, changed):
            try:
                while True:
                    await self.offers.ask(client, config.disabled_tools)
                    clock.lift()  # the limit was for the start
                    self._client, self.state = client, "ready"
                    self._settled.set()
                    self.setup.on_change()
                    await changed.wait()
                    changed.clear()
            finally:
                self._client = None


def _cause(error: BaseException) -> str:
    import httpx2

    error = first_of(error)
    cause = clip(str(error) or type(error).__name__, 1000)
    if isinstance(error, httpx2.HTTPError):
        return f'no connection ({cause}). Check its "url", and that it is running'
    return cause
