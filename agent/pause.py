"""The one seam at which a run waits: approval, stepping and breakpoints are all a hook."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from agent.budget import Clock, Stop
from agent.events import Action
from agent.keys import redact
from agent.text import call_text, encodable
from agent.threads import in_thread
from agent.tool import Tool


@dataclass(frozen=True)
class Pause:
    """The run is about to take `action`, or to ask the model if that is None."""

    step: int
    action: Action | None = None
    needs_approval: bool = False
    preview: str = ""  # with needs_approval: the whole command, or a diff
    window: int | None = None  # before the model is asked: its window in tokens, if known


@dataclass(frozen=True)
class Decision:
    allow: bool = True
    reason: str = ""  # why not; the model reads it
    args: dict[str, Any] | None = None  # run the tool with these instead
    observation: str | None = None  # do not run the tool; this is its result
    hint: str = ""  # tell the model this before its next reply


Verdict = Decision | bool | None
Hook = Callable[[Pause], Verdict | Awaitable[Verdict]]

_GO_ON, _NOBODY = Decision(), Decision(False, "it needs approval, and nobody gave it")


async def approve(action: Action, tool: Tool | None, hook: Hook | None, clock: Clock) -> Decision:
    """Ask the hook about a call, and show it what a person would have to read."""
    try:
        needed = tool is not None and tool.needs_approval(action.args)
        preview = await clock.wait(in_thread(tool.preview, action.args)) if tool and needed else ""
    except Stop:
        raise
    except Exception:  # when in doubt, ask; running the tool will report the fault
        needed, preview = True, call_text(action.tool, action.args)
    return await decide(hook, Pause(action.step, action, bool(needed), redact(preview)), clock)


async def decide(hook: Hook | None, pause: Pause, clock: Clock) -> Decision:
    """Ask the hook. If it has no opinion the run goes on, but nothing is approved."""
    verdict = await clock.wait(_ask(hook, pause), person=True) if hook else None
    if verdict is None:
        return _NOBODY if pause.needs_approval else _GO_ON
    if isinstance(verdict, Decision):
        return replace(verdict, hint=redact(encodable(verdict.hint))) if verdict.hint else verdict
    return Decision(bool(verdict))


async def _ask(hook: Hook, pause: Pause) -> Verdict:
    verdict = hook(pause)
    return await verdict if inspect.isawaitable(verdict) else verdict
