"""Turn what became of a call into an observation: text of a bounded size, with no key in it."""

import time
import traceback
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self

from agent.calling.arguments import ArgumentError
from agent.calling.execute import Crash
from agent.events import Action, Observation
from agent.keys import redact, redact_cut
from agent.text import as_json, encodable
from agent.tool import ToolError

KEPT = 16 * 2**20  # characters of one observation
PRINTED: ContextVar[list[str] | None] = ContextVar("printed", default=None)  # by the running tool
LIBRARY = Path(__file__).parent.parent


class Relayed(ToolError):
    """A tool failed in another process, which has already put that into words."""

    def __init__(self, text: str, trace: str) -> None:
        super().__init__(text)
        self.trace = trace


def supplied(action: Action, text: str) -> Observation:
    """A person gave the result, and the tool did not run."""
    return Observation(action.step, action.id, _clean(text), True, edited=True)


def denied(action: Action, reason: str) -> Observation:
    reason = _clean(reason.rstrip(".")) or "the user did not allow it"
    return Observation(
        action.step, action.id, f"Denied, and not run: {reason}.", False, denied=True
    )


def unavailable(action: Action) -> Observation:
    text = f"The tool {action.tool} is not available now."
    return Observation(action.step, action.id, text, False)


class Recorder:
    """Times one call, and collects what the tool prints while it runs."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._printed: list[str] = []

    def __enter__(self) -> Self:
        self._began, self._token = time.perf_counter(), PRINTED.set(self._printed)
        return self

    def __exit__(self, *_: object) -> None:
        PRINTED.reset(self._token)

    def success(self, result: Any) -> Observation:
        return self._observation(_as_text(result), ok=True)

    def failure(self, error: BaseException) -> Observation:
        if isinstance(error, Relayed):
            return self._observation(str(error), ok=False, trace=error.trace)
        if isinstance(error, ToolError | ArgumentError):  # expected, so the message is enough
            return self._observation(f"Error: {error}", ok=False)
        if isinstance(error, Crash) and error.__cause__:
            error = error.__cause__
        text = f"Error: {type(error).__name__}: {error}"
        return self._observation(text, ok=False, trace=_traceback(error))

    def _observation(self, text: str, *, ok: bool, trace: str = "") -> Observation:
        step, id = self._action.step, self._action.id
        seconds = round(time.perf_counter() - self._began, 4)
        text, trace, printed = map(_clean, (text, trace, "".join(self._printed)))
        return Observation(step, id, text, ok, seconds, traceback=trace, printed=printed)


def _as_text(value: Any) -> str:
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
        kept = redact_cut(text[:KEPT], end=True)
        text = f"{kept}\n[{len(text) - KEPT:,} more characters were not kept.]"
    return redact(encodable(text)) if text else ""


def _traceback(error: BaseException) -> str:
    """The tool's own frames, without ours."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not Path(f.filename).is_relative_to(LIBRARY)]
    return "".join(report.format())
