"""One server, kept by one task, since the SDK's client must be left by the task that entered it."""

import asyncio
import enum
import importlib
from collections.abc import Callable
from typing import Any

from agent.calling.observations import RUNNING, Recorder
from agent.keys import redact
from agent.text import clip
from agent.threads import in_thread
from agent.tool import ToolError
from tools.mcp.config import ServerConfig
from tools.mcp.listing import tidied
from tools.mcp.log import Log

START_SECONDS = 60.0  # npx and uvx download a server on its first start
STOP_SECONDS = 3.0
MOST_TOOLS = 5_000


class Status(enum.StrEnum):
    STARTING = "starting"
    READY = "ready"
    STOPPED = "stopped"
    FAILED = "failed"


class Server:
    def __init__(self, config: ServerConfig, log: Log, on_change: Callable[[], None]) -> None:
        self.config, self.status, self.problem = config, Status.STARTING, ""
        self.listed: list[Any] = []  # kept after a failure, so that the next call can restart it
        self.left_out: dict[str, str] = {}  # by tool: why it cannot be offered
        self.instructions = ""  # its own words for the model
        self._log, self._on_change = log, on_change
        self._client: Any = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()

    @property
    def state(self) -> str:
        """The status in words, with the cause and the fix of a failure."""
        return f"failed: {self.problem}" if self.status is Status.FAILED else self.status.value

    def start(self) -> None:
        if self._task is None or self._task.done():
            self.status = Status.STARTING
            self._settled = settled = asyncio.Event()
            self._task = asyncio.create_task(self._keep())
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

    async def call(self, name: str, args: dict[str, Any], retry: bool = True) -> Any:
        if self._task and not self._task.done() and self._settled.is_set() and not self._client:
            await asyncio.wait([self._task])  # it is on its way down
        self.start()
        await self.ready()
        if (client := self._client) is None:
            raise ToolError(f"the server {self.config.name} {self.state}")
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        task = self._task
        try:
            return await client.call_tool(name, args, progress_callback=_progress_of(RUNNING.get()))
        except Exception as error:
            if isinstance(error, SessionNotFoundError) and retry:  # so the call did not run
                if self._client is client:
                    self._client = None
                    await self.aclose()
                return await self.call(name, args, retry=False)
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
            if self.config.problem:
                problem = self.config.problem
            else:
                async with asyncio.timeout(START_SECONDS) as deadline:
                    await self._serve(deadline)
        except TimeoutError:
            where = 'Check its "url"' if self.config.url else f"See {self._log.path}"
            problem = f"no answer in {START_SECONDS:g} seconds. {where}"
        except Exception as error:
            problem = _cause(error)
        finally:
            self.status, self.problem = (
                Status.FAILED if problem else Status.STOPPED,
                redact(problem),
            )
        self._on_change()

    async def _serve(self, deadline: asyncio.Timeout) -> None:
        await in_thread(importlib.import_module, "tools.mcp.transports")
        from mcp import Client, MCPError

        from tools.mcp.transports import connect

        changed = asyncio.Event()

        async def notice(message: Any) -> None:
            if getattr(message, "method", "") == "notifications/tools/list_changed":
                changed.set()

        async def tidy(message: Any, call_next: Any) -> Any:
            result = await call_next(message)
            return tidied(result, self.left_out) if message.method == "tools/list" else result

        # The older handshake goes first: a server that ignores the newer one costs ten seconds.
        for mode in ("legacy", "auto"):
            transport, entered = connect(self.config, self._log), False
            try:
                async with Client(
                    transport,
                    mode=mode,
                    message_handler=notice,
                    validate_tool_results=False,
                    cache=None,
                    middleware=[tidy],
                ) as client:
                    entered = True
                    await self._offer(client, deadline, changed)
            except Exception as error:
                refused = isinstance(_first(error), MCPError) or "status 400" in str(error)
                if entered or mode == "auto" or not refused:
                    raise

    async def _offer(self, client: Any, deadline: asyncio.Timeout, changed: asyncio.Event) -> None:
        try:
            while True:
                self.listed = await _list(client)
                self.instructions = (client.instructions or "").strip()
                deadline.reschedule(None)
                self._client, self.status = client, Status.READY
                self._settled.set()
                self._on_change()
                await changed.wait()
                changed.clear()
        finally:
            self._client = None


def _progress_of(call: Recorder | None) -> Any:
    async def report(progress: float, total: float | None, message: str | None) -> None:
        if call:
            amount = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            call.latest = f"{message} ({amount})" if message else amount

    return report


async def _list(client: Any) -> list[Any]:
    found: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursors[-1])
        found |= {tool.name: tool for tool in page.tools}
        if len(found) > MOST_TOOLS:
            raise ToolError(f"it has over {MOST_TOOLS:,} tools. Set it to offer fewer")
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(found.values())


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
