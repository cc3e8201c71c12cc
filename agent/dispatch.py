"""Take a step's actions: ask the hook, run the tools, and turn any failure into an observation."""

import asyncio
import inspect
import itertools
import time
import traceback
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from agent.arguments import ArgumentError, check
from agent.budget import Clock, Stop
from agent.events import Action, Event, Hint, Observation
from agent.keys import redact
from agent.pause import Decision, Hook, Pause, decide
from agent.text import as_json, call_text, valid
from agent.threads import in_thread
from agent.tool import Tool, ToolError, ToolRegistry

KEPT = 16 * 2**20  # characters of one observation
MOST_ITEMS = 10**6  # taken from a tool that yields
PRINTED: ContextVar[list[str] | None] = ContextVar("printed", default=None)  # by the running tool


async def dispatch(
    actions: Sequence[Action], tools: ToolRegistry, hook: Hook | None, clock: Clock
) -> AsyncGenerator[Event]:
    """Decide on the actions one by one, run them all at once, and report them in order."""
    decided: list[tuple[Action, Decision]] = []
    for action in actions:
        decision = await decide(hook, await _pause(action, tools.get(action.tool), clock), clock)
        if decision.args is not None and decision.args != action.args:
            action = replace(action, args=decision.args, edited=True)
            yield action
        if decision.hint:
            yield Hint(action.step, decision.hint, "person")
        decided.append((action, decision))
    clock.check()
    tasks = [asyncio.create_task(_take(action, tools, decision)) for action, decision in decided]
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


async def _pause(action: Action, tool: Tool | None, clock: Clock) -> Pause:
    try:
        if tool is None or not tool.needs_approval(action.args):
            return Pause(action.step, action)
        preview = await clock.wait(in_thread(tool.preview, action.args))
    except Stop:
        raise
    except Exception:  # when in doubt, ask; running the tool will report the fault
        preview = call_text(action.tool, action.args)
    return Pause(action.step, action, True, redact(preview))


async def _take(action: Action, tools: ToolRegistry, decision: Decision) -> Observation:
    step, id = action.step, action.id
    if decision.observation is not None:
        return Observation(step, id, _clean(decision.observation), True, edited=True)
    if not decision.allow:
        reason = decision.reason.rstrip(".") or "the user did not allow it"
        return Observation(step, id, f"Denied, and not run: {_clean(reason)}.", False, denied=True)
    if (tool := tools.get(action.tool)) is None:
        return Observation(step, id, f"The tool {action.tool} is not available now.", False)
    return await call(tool, action)


async def call(tool: Tool, action: Action) -> Observation:
    """Run one tool within its time limit. Whatever it does, the result is an observation."""
    began, ok, trace = time.perf_counter(), False, ""
    printed: list[str] = []
    token, limit = PRINTED.set(printed), asyncio.timeout(tool.timeout)
    try:
        async with limit:
            text, ok = _text(await _run(tool, check(tool.parameters, action.args))), True
    except (ToolError, ArgumentError) as error:
        text = f"Error: {error}"
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
        if limit.expired():
            text = f"Error: {tool.name} timed out after {tool.timeout:g} seconds."
        else:
            text, trace = f"Error: {type(error).__name__}: {error}", _traceback(error)
    finally:
        PRINTED.reset(token)
    seconds = round(time.perf_counter() - began, 4)
    text, trace, output = map(_clean, (text, trace, "".join(printed)))
    return Observation(action.step, action.id, text, ok, seconds, traceback=trace, printed=output)


async def _run(tool: Tool, args: dict[str, Any]) -> Any:
    if inspect.iscoroutinefunction(tool.run):
        return await tool.run(**args)
    result = await in_thread(tool.run, **args)
    if isinstance(result, Iterator):
        return await in_thread(list, itertools.islice(result, MOST_ITEMS))
    if isinstance(result, AsyncIterator):
        return [item async for item in result]
    return await result if inspect.isawaitable(result) else result


def _text(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        try:
            return as_json(value)
        except (TypeError, ValueError):
            return str(value)
    if isinstance(value, bytes):
        value = value.decode("utf-8", "replace")
    return "(no output)" if value is None or (text := str(value)) == "" else text


def _clean(text: str) -> str:
    if len(text) > KEPT:
        text = f"{text[:KEPT]}\n[{len(text) - KEPT:,} more characters were not kept.]"
    return redact(valid(text)) if text else ""


def _traceback(error: BaseException) -> str:
    """The tool's own frames, without ours."""
    report = traceback.TracebackException.from_exception(error)
    ours = (__file__, in_thread.__code__.co_filename)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in ours]
    return "".join(report.format())
