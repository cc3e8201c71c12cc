"""Turn what became of a call into an observation: text of a bounded size, with no secret in it."""

import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from agent.calling.arguments import ArgumentError
from agent.calling.context import CALL, CallContext
from agent.calling.execute import Crash, TimedOut
from agent.calling.results import Nothing, as_text
from agent.events import Action, Observation
from agent.keys import redact, redact_cut, refresh
from agent.support.files import InputError
from agent.support.text import encodable
from agent.tool import ToolError

KEPT = 16 * 2**20  # characters of one observation
LONGEST_DIFF = 50_000  # characters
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
    """Times one call, and makes its observation."""

    def __init__(self, action: Action) -> None:
        call = CALL.get()  # one that is made by hand has none yet
        self._call = call if call and call.action is action else CallContext(action)

    def __enter__(self) -> Self:
        self._look_for_secrets()
        self._call.began, self._token = time.perf_counter(), CALL.set(self._call)
        return self

    def __exit__(self, *_: object) -> None:
        self._call.began = None
        CALL.reset(self._token)

    def _look_for_secrets(self) -> None:
        """Before the call and after it, as it may delete a key file or make one."""
        refresh(" ".join(map(str, self._call.action.args.values())))

    def success(self, result: Any) -> Observation:
        seen = self._observation(as_text(result), ok=True)
        seen = replace(seen, empty=isinstance(result, Nothing))
        return replace(seen, images=tuple(self._call.images), unsupported=self._call.unsupported)

    def failure(self, error: BaseException) -> Observation:
        if isinstance(error, TimedOut):
            return self._timed_out(error)
        if isinstance(error, Relayed):
            return self._observation(str(error), ok=False, trace=error.trace)
        if isinstance(error, ToolError | ArgumentError | InputError):  # the message is enough
            return self._observation(f"Error: {error}", ok=False)
        if isinstance(error, Crash) and error.__cause__:
            error = error.__cause__
        text = f"Error: {type(error).__name__}: {error}"
        return self._observation(text, ok=False, trace=_traceback(error))

    def _observation(self, text: str, *, ok: bool, trace: str = "") -> Observation:
        self._look_for_secrets()
        call = self._call
        text, trace, printed = map(_clean, (text, trace, "".join(call.printed)))
        seen = Observation(call.action.step, call.action.id, text, ok, call.seconds)
        seen, diff = replace(seen, file=call.file), _clean(call.diff)[:LONGEST_DIFF]
        return replace(seen, traceback=trace, printed=printed, diff=diff, changed=call.changed)

    def _timed_out(self, error: TimedOut) -> Observation:
        frames = [frame for frame in self._call.stack or error.stack if not _is_ours(frame)]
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
