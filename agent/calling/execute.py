"""Run tools: each within its time limit, and none on the event loop unless it is async."""

import asyncio
import inspect
import itertools
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterator, Sequence
from typing import Any

from agent.budget import Clock, Stop
from agent.events import Observation
from agent.threads import in_thread
from agent.tool import Tool, ToolError

MOST_ITEMS = 10**6  # taken from a tool that yields


class Crash(Exception):
    """A tool raised something that `except Exception` would miss, such as SystemExit."""


async def execute(tool: Tool, args: dict[str, Any]) -> Any:
    """What `tool.run(**args)` gives."""
    limit = asyncio.timeout(tool.timeout)
    try:
        async with limit:
            return await _result_of(tool, args)
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():  # the run is being stopped
            raise asyncio.CancelledError from None
        if limit.expired():
            raise ToolError(f"{tool.name} timed out after {tool.timeout:g} seconds.") from None
        if isinstance(error, Exception):
            raise
        raise Crash from error


async def _result_of(tool: Tool, args: dict[str, Any]) -> Any:
    if inspect.iscoroutinefunction(tool.run):
        return await tool.run(**args)
    result = await in_thread(tool.run, **args)
    if isinstance(result, Iterator):
        return await in_thread(list, itertools.islice(result, MOST_ITEMS))
    if isinstance(result, AsyncIterator):
        return [item async for item in result]
    return await result if inspect.isawaitable(result) else result


async def run_together(
    calls: Sequence[Coroutine[Any, Any, Observation]], clock: Clock
) -> AsyncGenerator[Observation]:
    """Start all the calls, and yield their observations in order."""
    tasks = [asyncio.create_task(call) for call in calls]
    reported = 0
    try:
        for task in tasks:
            # Shielded, so that a tool which ignores its cancel cannot hold the run.
            observation = await clock.wait(asyncio.shield(task))
            reported += 1
            yield observation
    except (Stop, asyncio.CancelledError):
        for task in tasks[reported:]:
            if task.done():  # it did run, and a stop must not hide that
                yield task.result()
        raise
    finally:
        for task in tasks:
            task.cancel()
