"""The one seam at which a run waits: approval, stepping and breakpoints are all a hook."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from agent.budget import Clock
from agent.events import Action
from agent.keys import redact
from agent.record import Record
from agent.text import valid


@dataclass(frozen=True, eq=False, repr=False)
class Pause(Record):
    """The run is about to take `action`, or to ask the model if that is None."""

    step: int
    action: Action | None = None
    needs_approval: bool = False
    preview: str = ""  # with needs_approval: the whole command, or a diff
    window: int | None = None  # before the model is asked: its window in tokens, if known


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Record):
    allow: bool = True
    reason: str = ""  # why not; the model reads it
    args: dict[str, Any] | None = None  # run the tool with these instead
    observation: str | None = None  # do not run the tool; this is its result
    hint: str = ""  # tell the model this before its next reply


Verdict = Decision | bool | None
Hook = Callable[[Pause], Verdict | Awaitable[Verdict]]

_GO_ON, _NOBODY = Decision(), Decision(False, "it needs approval, and nobody gave it")


async def decide(hook: Hook | None, pause: Pause, clock: Clock) -> Decision:
    """Ask the hook. If it has no opinion the run goes on, but nothing is approved."""
    verdict = await clock.wait(_ask(hook, pause), person=True) if hook else None
    if verdict is None:
        return _NOBODY if pause.needs_approval else _GO_ON
    if isinstance(verdict, Decision):
        return replace(verdict, hint=redact(valid(verdict.hint))) if verdict.hint else verdict
    return Decision(bool(verdict))


async def _ask(hook: Hook, pause: Pause) -> Verdict:
    verdict = hook(pause)
    return await verdict if inspect.isawaitable(verdict) else verdict
