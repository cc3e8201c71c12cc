"""Turn what became of a call into an observation: text of a bounded size, with no secret in it."""

import sys
import time
import traceback
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from agent.calling.arguments import ArgumentError
from agent.calling.execute import Crash, TimedOut
from agent.calling.results import Nothing, as_text
from agent.events import Action, Observation, Running
from agent.keys import redact, redact_cut, refresh
from agent.text import encodable
from agent.tool import ToolError

KEPT = 16 * 2**20  # characters of one observation
LONGEST_DIFF = 50_000  # characters
LATEST = 1_000  # characters of a running tool's output that are shown
RUNNING: ContextVar["Recorder | None"] = ContextVar("running", default=None)  # for a tool: its own
ALL_RUNNING: ContextVar[list["Recorder"] | None] = ContextVar("all running", default=None)
LIBRARY = Path(__file__).parent.parent
_INSTALLED = tuple(str(Path(prefix, "lib")) for prefix in (sys.prefix, sys.base_prefix))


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
    """Times one call, and collects what the tool has to show beside its result."""

    def __init__(self, action: Action) -> None:
        self.action = action
        self.printed: list[str] = []
        self.latest = ""  # output or progress that is shown only while the tool runs
        self.diff = ""
        self.changed: tuple[dict[str, str], ...] | None = None  # as in an Observation
        self.file: dict[str, str] | None = None  # likewise
        self.images: list[str] = []  # as data: URLs
        self.unsupported: tuple[str, ...] = ()  # figures in its result that have no source
        # Where it hung, if that is in another process.
        self.stack: list[traceback.FrameSummary] = []

    def __enter__(self) -> Self:
        self._look_for_secrets()
        self._began, self._token = time.perf_counter(), RUNNING.set(self)
        self._others = ALL_RUNNING.get()
        if self._others is not None:
            self._others.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        RUNNING.reset(self._token)
        if self._others is not None:
            self._others.remove(self)

    def _look_for_secrets(self) -> None:
        """Before the call and after it, as it may delete a key file or make one."""
        refresh(" ".join(map(str, self.action.args.values())))

    def progress(self) -> Running:
        output = (self.latest or "".join(self.printed[-50:]))[-LATEST:]
        output = redact_cut(encodable(output), start=True, end=True)
        return Running(self.action.step, self.action.id, self._seconds(), output)

    def _seconds(self) -> float:
        return round(time.perf_counter() - self._began, 4)

    def success(self, result: Any) -> Observation:
        seen = self._observation(as_text(result), ok=True)
        seen = replace(seen, empty=isinstance(result, Nothing))
        return replace(seen, images=tuple(self.images), unsupported=self.unsupported)

    def failure(self, error: BaseException) -> Observation:
        if isinstance(error, TimedOut):
            return self._timed_out(error)
        if isinstance(error, Relayed):
            return self._observation(str(error), ok=False, trace=error.trace)
        if isinstance(error, ToolError | ArgumentError):  # expected, so the message is enough
            return self._observation(f"Error: {error}", ok=False)
        if isinstance(error, Crash) and error.__cause__:
            error = error.__cause__
        text = f"Error: {type(error).__name__}: {error}"
        return self._observation(text, ok=False, trace=_traceback(error))

    def _observation(self, text: str, *, ok: bool, trace: str = "") -> Observation:
        self._look_for_secrets()
        text, trace, printed = map(_clean, (text, trace, "".join(self.printed)))
        seen = Observation(self.action.step, self.action.id, text, ok, self._seconds())
        seen, diff = replace(seen, file=self.file), _clean(self.diff)[:LONGEST_DIFF]
        return replace(seen, traceback=trace, printed=printed, diff=diff, changed=self.changed)

    def _timed_out(self, error: TimedOut) -> Observation:
        frames = [frame for frame in self.stack or error.stack if not _is_ours(frame)]
        seen = self._observation(
            f"Error: {error}", ok=False, trace="".join(traceback.format_list(frames))
        )
        # The innermost line of the tool's own, rather than one deep in a library.
        own = [frame for frame in frames if not frame.filename.startswith(_INSTALLED)] or frames
        where = (
            f"{Path(own[-1].filename).name}, line {own[-1].lineno}, in {own[-1].name}"
            if own
            else ""
        )
        return replace(seen, hung_at=where)


def _is_ours(frame: traceback.FrameSummary) -> bool:
    return (
        Path(frame.filename).is_relative_to(LIBRARY) or Path(frame.filename).name == "threading.py"
    )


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
