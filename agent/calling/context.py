"""What a tool can know of the call that it runs in, and what it can show beside its result."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from traceback import FrameSummary

from agent.budget import Clock
from agent.events import Action, Running
from agent.keys import redact_cut
from agent.model.blocks import Blocks
from agent.support.text import encodable

LATEST = 1_000  # characters of a running tool's output that are shown


@dataclass(eq=False)
class CallContext:
    action: Action
    clock: Clock = field(default_factory=Clock)  # its time limit, inside those of its callers
    window: Blocks | None = None  # of the model that has made the call
    run: object = None  # that model's run, which `state.caller()` gives with its type
    began: float | None = None  # None unless the tool is at work
    latest: str = ""  # output or progress that is shown only while the tool runs
    stack: list[FrameSummary] = field(default_factory=list)  # where it hung
    # These become the observation's fields of the same names.
    printed: list[str] = field(default_factory=list)
    diff: str = ""
    changed: tuple[dict[str, str], ...] | None = None
    file: dict[str, str] | None = None
    images: list[str] = field(default_factory=list)
    unsupported: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return round(time.perf_counter() - self.began, 4) if self.began else 0.0

    def progress(self) -> Running:
        output = (self.latest or "".join(self.printed[-50:]))[-LATEST:]
        output = redact_cut(encodable(output), start=True, end=True)
        return Running(self.action.step, self.action.id, self.seconds, output)


CALL: ContextVar[CallContext | None] = ContextVar("call", default=None)
