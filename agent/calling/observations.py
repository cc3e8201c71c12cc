"""Turn what became of a call into an observation: text of a bounded size, with no secret in it."""

import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from agent.calling.arguments import ArgumentError
from agent.calling.context import CALL, CallContext
from agent.calling.execute import Crash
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
        seen, empty = self._observation(as_text(result), ok=True), isinstance(result, Nothing)
        images, unsupported = tuple(self._call.images), self._call.unsupported
        return replace(seen, empty=empty, images=images, unsupported=unsupported)

    def failure(self, error: BaseException) -> Observation:
        if isinstance(error, Relayed):
            return self._observation(str(error), trace=error.trace)
        if isinstance(error, ToolError | ArgumentError | InputError):  # the message is enough
            hung = _theirs(self._call.stack)
            seen = self._observation(f"Error: {error}", trace="".join(traceback.format_list(hung)))
            return replace(seen, hung_at=_innermost(hung) if hung else "")
        if isinstance(error, Crash) and error.__cause__:
            error = error.__cause__
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = _theirs(report.stack)
        text = f"Error: {type(error).__name__}: {error}"
        return self._observation(text, trace="".join(report.format()))

    def _observation(self, text: str, *, ok: bool = False, trace: str = "") -> Observation:
        self._look_for_secrets()
        call = self._call
        text, trace, printed = map(_clean, (text, trace, "".join(call.printed)))
        seen = Observation(call.action.step, call.action.id, text, ok, call.seconds)
        seen, diff = replace(seen, file=call.file), _clean(call.diff)[:LONGEST_DIFF]
        return replace(seen, traceback=trace, printed=printed, diff=diff, changed=call.changed)


def _theirs(frames: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """The tool's own frames, without ours."""
    outside = (frame for frame in frames if not Path(frame.filename).is_relative_to(LIBRARY))
    return [frame for frame in outside if Path(frame.filename).name != "threading.py"]


def _innermost(frames: list[traceback.FrameSummary]) -> str:
    """A line of the tool's own, rather than one deep in a library."""
    *_, frame = [frame for frame in frames if not frame.filename.startswith(_INSTALLED)] or frames
    return f"{Path(frame.filename).name}, line {frame.lineno}, in {frame.name}"


def _clean(text: str) -> str:
    if len(text) > KEPT:
        kept = redact_cut(text[:KEPT], end=True)
        text = f"{kept}\n[{len(text) - KEPT:,} more characters were not kept.]"
    return redact(encodable(text)) if text else ""
