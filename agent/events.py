"""The closed set of events. The app, the browser, traces and the history read nothing else."""

import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, dataclass_transform

Reason = Literal[
    "answered",
    "max_iterations",
    "timeout",
    "token_budget",
    "cost_budget",
    "stuck",
    "guard",
    "cancelled",
    "error",
]


@dataclass_transform(frozen_default=True)
class Event:
    """Each kind is a frozen dataclass. Its name is stored: `RunStart` has the type "run_start"."""

    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.type = re.sub(r"\B(?=[A-Z])", "_", cls.__name__).lower()
        dataclass(frozen=True)(cls)

    def to_dict(self) -> dict[str, Any]:
        """The event as JSON data."""
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(self).items()}
        return {"type": self.type, **fields}


class RunStart(Event):
    task: str
    backend: str
    model: str
    max_iterations: int
    resumed: bool = False  # the same run goes on: more steps, a retry or a fork
    attached: int = 0  # how many characters at the end of the task are of attached text
    images: tuple[str, ...] = ()  # as data: URLs
    small: bool = False  # the model gets the help for small ones


class Prompt(Event):
    """A request, as its difference from the one before, so that a trace grows linearly."""

    step: int
    kept: int  # how many messages of the request before come first
    messages: tuple[dict[str, Any], ...]
    system: str | None  # None: unchanged
    tools: tuple[dict[str, Any], ...] | None  # None: unchanged
    stop: tuple[str, ...]
    tokens: int  # our estimate
    window: int | None
    purpose: str = ""  # "summary" or "account", for a request that is no step


class Delta(Event):
    step: int
    text: str
    part: Literal["thought", "answer"] = "thought"


class Usage(Event):
    step: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None  # US dollars; None: the price is unknown
    seconds: float
    estimated: bool = False  # the backend gave no counts


class Reply(Event):
    """What the model sent, before it was read."""

    step: int
    text: str
    cut: str = ""  # what followed the text and was ignored, such as an invented observation
    calls: tuple[dict[str, Any], ...] = ()
    state: dict[str, Any] | None = None  # see backends.base.Done


class Thought(Event):
    step: int
    text: str
    edited: bool = False


class Action(Event):
    """A call of a tool. When a person changes its arguments it comes again, with the same id."""

    step: int
    id: str
    tool: str
    args: dict[str, Any]
    edited: bool = False
    unsourced: tuple[str, ...] = ()  # its ids that are in no task or observation, as name=value


class Observation(Event):
    step: int
    id: str
    text: str
    ok: bool
    seconds: float = 0.0
    edited: bool = False  # a person wrote it, not the tool
    denied: bool = False
    empty: bool = False  # the tool worked, and says that it found nothing
    skipped: bool = False  # the run ended before the call began; going on offers it again
    recorded: str | None = None  # in a replay: the recorded text, if it differs
    traceback: str = ""
    printed: str = ""
    diff: str = ""  # of the file that the call changed
    hung_at: str = ""  # where the tool was when its time ran out
    images: tuple[str, ...] = ()  # as data: URLs
    unsupported: tuple[str, ...] = ()  # figures that a sub-agent gave with no source
    # Each file's "path" and "change": created, edited or deleted. None: nobody has looked.
    changed: tuple[dict[str, str], ...] | None = None
    snapshot: str = ""  # names the workspace's state before and after the call, for undo
    # The file that the call read or wrote: its "path", and the "version" that the model now knows.
    file: dict[str, str] | None = None


class Nested(Event):
    """An event of the sub-agent that the action `id` has called."""

    step: int
    id: str
    agent: str
    event: dict[str, Any]

    def innermost(self) -> tuple[dict[str, Any], int]:
        """The event itself, and how many agents down it happened."""
        event, depth = self.event, 1
        while event.get("type") == self.type:
            event, depth = event["event"], depth + 1
        return event, depth


class Running(Event):
    """A tool is still at work. Like a delta, this is for the screen and is never stored."""

    step: int
    id: str
    seconds: float
    output: str  # the end of what it has said so far


class Summary(Event):
    """From here on, the model reads this in place of all that came before the task in hand."""

    step: int
    text: str
    edited: bool = False
    through: int = 0  # it also stands for that task's steps, up to the one with this number


class Repair(Event):
    step: int
    text: str
    unsupported: tuple[str, ...] = ()  # set when an answer went back for these figures
    guard: str = ""  # the one that sent the reply back; empty if the reply could not be read


class Hint(Event):
    """Words for the model that are neither a task nor an observation."""

    step: int
    text: str
    kind: Literal["person", "nudge", "budget"]


class Notice(Event):
    """Words for the person. A `retry` also withdraws the step's deltas so far.

    A `partial` one is the start of a reply that was stopped. `output` is a watched program's.
    """

    step: int
    text: str
    kind: Literal["retry", "context", "protocol", "warning", "partial", "output"]


class Handover(Event):
    step: int
    text: str
    backend: str
    model: str
    max_iterations: int
    small: bool = False


class RunEnd(Event):
    reason: Reason
    answer: str | None
    iterations: int
    unsupported: tuple[str, ...] = ()
    message: str = ""  # without an answer: the cause and the fix
    findings: tuple[str, ...] = ()  # without an answer: what the tools found
    tools_used: tuple[str, ...] = ()  # one name a call
    tools_failed: tuple[str, ...] = ()
    tools_denied: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    estimated: bool = False
    trace: str | None = None
    doubt: str = ""  # why a guard does not trust the answer, other than for its figures
    account: str = ""  # when the steps ran out: what the model says is done, and what is left
    receipt: str = ""  # the three fields below, as a line for people
    changed: tuple[dict[str, str], ...] = ()  # as in an observation, over the whole run
    # Each "call" that was never made good, with its "outcome": failed or denied.
    unresolved: tuple[dict[str, str], ...] = ()
    sourced: tuple[str, ...] = ()  # the answer's figures that an observation holds
    # Each "place" that supports the answer, with its "passage" and the answer's "words" in that.
    places: tuple[dict[str, str], ...] = ()


PASSING = (Delta, Running)
Events = AsyncGenerator[Event]
TYPES: dict[str, type[Event]] = {kind.type: kind for kind in Event.__subclasses__()}
