"""Run tools: each within its time limit, and none on the event loop unless it is async."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import AsyncIterator, Iterator
from typing import Any

from agent.budget import Clock, Stop
from agent.calling.context import CALL, CallContext
from agent.calling.schema import built
from agent.events import Event, Events, Observation
from agent.keys import HIDDEN
from agent.support.threads import stack_of
from agent.tool import Tool, ToolError

TICK = 0.5  # seconds between two reports on a tool that is still running
MOST_ITEMS = 10**6  # taken from a tool that yields
MOST_YIELDED = 15 * 2**20  # characters of those


class Crash(Exception):
    """A tool raised something that `except Exception` would miss, such as SystemExit."""


async def execute(tool: Tool, args: dict[str, Any]) -> Any:
    """What `tool.run(**args)` gives."""
    may_write = tool.changes or tool.source != "built-in"  # whether or not it says so
    handles_marks = tool.source == "agent" or getattr(tool, "restores_secrets", False)
    if may_write and not handles_marks and HIDDEN in str(args):
        raise ToolError(
            f"not run, as {HIDDEN} is only a mark for a secret, and would take its place. "
            "Leave that value where it is, or refer to it by its variable or its file."
        )
    call = CALL.get()
    assert call  # the Recorder has set it
    limit = call.clock = Clock(tool.timeout, call.clock)
    threads: list[int] = []  # the one that a sync tool runs on
    try:
        return await limit.wait(_result_of(tool, built(tool.parameters, args), threads))
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():  # the run is being stopped
            raise asyncio.CancelledError from None
        if limit.expired:
            stack = traceback.extract_tb(_first_cause(error).__traceback__)
            stack = stack_of(threads[0]) if threads else stack
            if not tool.source.startswith(("built-in", "mcp:")):  # nobody would debug those lines
                call.stack = call.stack or stack
            raise ToolError(f"{tool.name} timed out after {tool.timeout:g} seconds.") from None
        if isinstance(error, Exception):
            raise
        raise Crash from error


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__cause__) if error.__cause__ else error


async def _result_of(tool: Tool, args: dict[str, Any], threads: list[int]) -> Any:
    items = _Items()

    def run() -> Any:
        threads.append(threading.get_ident())
        if not isinstance(result := tool.run(**args), Iterator):
            return result
        all(map(items.add, result))  # it stops at the first that does not fit
        return items

    if inspect.iscoroutinefunction(tool.run):
        return await tool.run(**args)
    result = await tool.in_thread(run)
    threads.clear()
    if isinstance(result, AsyncIterator):
        async for item in result:
            if not items.add(item):
                break
            await asyncio.sleep(0)  # one that never waits would hold the loop past any time limit
        return items
    return await result if inspect.isawaitable(result) else result


class _Items(list[Any]):
    """What a tool yields, up to a limit."""

    size = 0

    def add(self, item: Any) -> bool:
        """Returns whether there is space for more."""
        self.size += len(str(item)) + 4
        fits = len(self) < MOST_ITEMS and self.size < MOST_YIELDED
        self.append(item if fits else "[Stopped here, at the limit of size. There was more.]")
        return fits


class Outbox(asyncio.Queue[Event | None]):
    """Events that running tools add to their caller's stream. None says that a call has ended."""

    closed = False

    async def put(self, item: Event | None) -> None:
        """It returns when the event has been shown and counted."""
        if not self.closed:
            self.put_nowait(item)
            await self.join()


async def in_order(
    tasks: list[asyncio.Task[Observation]], clock: Clock, outbox: Outbox, calls: list[CallContext]
) -> Events:
    """Yield the progress of running calls, and their results in order. A stop cancels them."""

    async def report_progress() -> None:
        while True:
            await asyncio.sleep(TICK)
            for call in (call for call in calls if call.began):
                await outbox.put(call.progress())

    for task in tasks:
        task.add_done_callback(lambda task: outbox.put_nowait(None))
    reporting = asyncio.create_task(report_progress())
    try:
        while tasks:
            while not (tasks[0].done() and outbox.empty()):
                # A stop ends this wait at once, even if the tool ignores its cancel.
                if event := await clock.wait(outbox.get()):
                    yield event
                outbox.task_done()
            yield tasks.pop(0).result()
    except (Stop, asyncio.CancelledError):
        for task in tasks:
            if task.done():  # it did run, and a stop must not hide that
                yield task.result()
        raise
    finally:
        outbox.closed = True
        for work in (reporting, *tasks):
            work.cancel()
