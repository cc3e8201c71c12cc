"""The one seam at which a run waits: approval, stepping and breakpoints are all a hook."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from agent.budget import Clock, Stop
from agent.events import Action
from agent.keys import redact, redact_keys
from agent.support.text import call_text, encodable
from agent.support.threads import in_thread
from agent.tool import Tool

_UNSET: Any = object()


@dataclass(frozen=True)
class Pause:
    """The run is about to take `action`, or to ask the model if that is None."""

    step: int
    action: Action | None = None
    needs_approval: bool = False
    preview: str = ""  # with needs_approval: the whole command, or a diff
    window: int | None = None  # before the model is asked: its window in tokens, if known
    again: bool = False  # it was allowed, but its file has changed since, and so has the diff
    tool: Tool | None = field(default=None, repr=False, compare=False)  # that the action calls
    agent: str = ""  # the name of the sub-agent that waits, if one does


@dataclass(frozen=True)
class Decision:
    """`Decision()` allows a call. A hint alone is no opinion on it, and then `allow` is None."""

    allow: bool | None = _UNSET
    reason: str = ""  # why not; the model reads it
    args: dict[str, Any] | None = None  # run the tool with these instead
    observation: str | None = None  # do not run the tool; this is its result
    hint: str = _UNSET  # tell the model this before its next reply
    by_person: bool = field(default=False, compare=False)  # who may change the arguments twice

    def __post_init__(self) -> None:
        if self.allow is _UNSET:
            only_hint = self.hint is not _UNSET and self.args is None and self.observation is None
            object.__setattr__(self, "allow", None if only_hint else True)
        if self.hint is _UNSET:
            object.__setattr__(self, "hint", "")


Verdict = Decision | bool | None
Hook = Callable[[Pause], Verdict | Awaitable[Verdict]]

NOBODY = "it needs approval, and nobody gave it"


async def approve(action: Action, tool: Tool | None, hook: Hook | None, clock: Clock) -> Decision:
    """Ask the hook about a call. If the diff that it was shown no longer holds, ask again."""
    pause = await _pause_for(action, tool, clock)
    decision = await decide(hook, pause, clock)
    while tool and tool.preview_changes and decision.allow and decision.observation is None:
        edited = decision.args is not None and decision.args != action.args
        action = replace(action, args=decision.args or {}, edited=True) if edited else action
        shown, pause = pause.preview, await _pause_for(action, tool, clock)
        if pause.preview == shown:
            break
        later = await decide(hook, replace(pause, again=not edited), clock, allowed=edited)
        # A program that rewrites arguments would rewrite its own rewrite.
        stands = decision.args is not None and (later.args is None or not later.by_person)
        args = decision.args if stands else later.args
        decision = replace(later, args=args, hint=later.hint or decision.hint)
    return decision


async def _pause_for(action: Action, tool: Tool | None, clock: Clock) -> Pause:
    try:
        needed = tool is not None and tool.needs_approval(action.args)
        preview = await clock.wait(in_thread(tool.preview, action.args)) if tool and needed else ""
    except Stop:
        raise
    except Exception:  # when in doubt, ask; running the tool will report the fault
        needed, preview = True, call_text(action.tool, action.args)
    return Pause(action.step, action, bool(needed), redact_keys(preview), tool=tool)


async def decide(
    hook: Hook | None, pause: Pause, clock: Clock, *, allowed: bool = False
) -> Decision:
    """Ask the hook. If it has no opinion the run goes on, but nothing new is approved."""
    verdict = await clock.wait(ask(hook, pause), person=True) if hook else Decision(None)
    if verdict.hint:
        verdict = replace(verdict, hint=redact(encodable(verdict.hint)))
    if verdict.allow is None:
        return replace(verdict, allow=allowed or not pause.needs_approval, reason=NOBODY)
    return verdict


async def ask(hook: Hook | None, pause: Pause) -> Decision:
    verdict = hook(pause) if hook else None
    verdict = await verdict if inspect.isawaitable(verdict) else verdict
    if isinstance(verdict, Decision):
        return verdict
    return Decision(None if verdict is None else bool(verdict))
