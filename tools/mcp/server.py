"""One server, kept by one task, since the SDK's client must be left by the task that entered it."""

import asyncio
import contextlib
import contextvars
import enum
import importlib
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from agent.budget import Clock, Stop, standing_still
from agent.calling.context import CALL
from agent.keys import redact
from agent.support.text import clip
from agent.support.threads import in_thread
from agent.tool import ToolError
from tools.mcp.config import ServerConfig
from tools.mcp.content import Content, content_of
from tools.mcp.offers import Offers, listen
from tools.mcp.setup import Log, Setup

START_SECONDS = 60.0  # npx and uvx download a server on its first start
STOP_SECONDS = 3.0
T = TypeVar("T")


class Status(enum.StrEnum):
    STARTING = "starting"
    READY = "ready"
    STOPPED = "stopped"
    FAILED = "failed"


class Server:
    def __init__(self, config: ServerConfig, log: Log, setup: Setup) -> None:
        self.config, self.status, self.problem = config, Status.STARTING, ""
        self.offers = Offers()  # kept after a failure, so that the next call can restart it
        self.has_linked = False  # a result has held a link to a resource
        self._log, self._setup, self._on_change = log, setup, setup.on_change
        self._calls: list[contextvars.Context] = []  # of those that it is at work on
        self._home: asyncio.AbstractEventLoop | None = None
        self._client: Any = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()

    @property
    def state(self) -> str:
        """The status in words, with the cause and the fix of a failure."""
        return f"failed: {self.problem}" if self.status is Status.FAILED else self.status.value

    def start(self) -> None:
        if self._task is None or self._task.done():
            self.status, self._home = Status.STARTING, asyncio.get_running_loop()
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
        if self._task is task and self.status is Status.STARTING:  # cancelled before it began
            self.status = Status.STOPPED

    async def call(self, name: str, args: dict[str, Any]) -> Any:
        call = CALL.get()

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if call:
                amount = f"{progress:g} of {total:g}" if total else f"{progress:g}"
                call.latest = f"{message} ({amount})" if message else amount

        result = await self.request(lambda c: c.call_tool(name, args, progress_callback=report))
        if not self.has_linked and any(part.type == "resource_link" for part in result.content):
            self.has_linked = True
            self._on_change()
        return result

    async def read(self, uri: str) -> Content:
        return self.content((await self.request(lambda c: c.read_resource(uri))).contents)

    async def prompt(self, name: str, arguments: dict[str, str]) -> Content:
        result = await self.request(lambda client: client.get_prompt(name, arguments))
        return self.content(message.content for message in result.messages)

    def content(self, parts: Iterable[Any]) -> Content:
        return content_of(parts, self._setup.folder / "images")

    async def request(self, ask: Callable[[Any], Awaitable[T]]) -> T:
        """`ask` gets the SDK's client, on the event loop that the server was started on."""
        home = self._home
        if home and home is not asyncio.get_running_loop() and home.is_running():
            there = asyncio.run_coroutine_threadsafe(self.request(ask), home)
            return await asyncio.wrap_future(there)
        context = contextvars.copy_context()
        self._calls.append(context)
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
        problem = ""
        self._log.last = ""
        try:
            self._on_change()
            if not (problem := self.config.problem):
                config, clock = await self._setup.filled(self.config), Clock(START_SECONDS)
                await clock.wait(self._serve(config, clock))
        except Stop:
            where = 'Check its "url"' if self.config.url else f"See {self._log.path}"
            problem = f"no answer in {START_SECONDS:g} seconds. {where}"
        except Exception as error:
            problem = _cause(error)
        finally:
            self.status = Status.FAILED if problem else Status.STOPPED
            self.problem = redact(problem)
        self._on_change()

    async def _serve(self, config: ServerConfig, clock: Clock) -> None:
        await in_thread(importlib.import_module, "tools.mcp.transports")
        from mcp import Client, MCPError

        from tools.mcp.asking import Asking
        from tools.mcp.transports import connect

        setup, changed = self._setup, asyncio.Event()
        asking = Asking(config, setup.workspace, self._calls, setup.host)

        async def notice(message: Any) -> None:
            if getattr(message, "method", "").endswith("/list_changed"):
                changed.set()

        def waiting() -> contextlib.AbstractContextManager[None]:
            return standing_still((clock, *asking.clocks()))

        # The older handshake goes first: a server that ignores the newer one costs ten seconds.
        # A URL that takes neither may be one for SSE.
        tries = [(config, "legacy"), (config, "auto")]
        tries += [(replace(config, sse=True), "legacy")] * bool(config.url and not config.sse)
        errors = []
        for tried, mode in tries:
            entered = False
            try:
                async with Client(
                    connect(tried, self._log, setup, waiting),
                    mode=mode,
                    message_handler=notice,
                    list_roots_callback=asking.roots,
                    elicitation_callback=asking.elicit,
                    sampling_callback=asking.sample,
                    validate_tool_results=False,
                    cache=None,
                    middleware=[self.offers.tidy],
                ) as client:
                    entered = True
                    await self._offer(client, clock, changed)
            except Exception as error:
                errors.append(error)
                wrong_way = re.search("status 40[045]", str(error))
                if entered or not (isinstance(_first(error), MCPError) or wrong_way):
                    raise (error if entered else errors[0]) from None
        raise errors[0]

    async def _offer(self, client: Any, clock: Clock, changed: asyncio.Event) -> None:
        listening = asyncio.create_task(listen(client, changed))
        try:
            while True:
                await self.offers.ask(client, self.config.disabled_tools)
                clock.lift()  # the limit was for the start
                self._client, self.status = client, Status.READY
                self._settled.set()
                self._on_change()
                await changed.wait()
                changed.clear()
        finally:
            self._client = None
            listening.cancel()


def _first(error: BaseException) -> BaseException:
    """The SDK's task groups wrap a failure in layers of exception groups."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _cause(error: BaseException) -> str:
    import httpx2

    error = _first(error)
    cause = clip(str(error) or type(error).__name__, 1000)
    if isinstance(error, httpx2.HTTPError):
        return f'no connection ({cause}). Check its "url", and that it is running'
    return cause
