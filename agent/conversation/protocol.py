"""Text ReAct and native tool calls differ only in how a request is written and a reply is read."""

import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from agent.backends.base import Call, Message, Request
from agent.conversation.history import Step
from agent.events import Observation
from agent.tool import Tool, ToolRegistry

Shown = Callable[[Observation], str]
# Given each chunk of one reply, it gives the thought or answer text that the chunk adds.
Preview = Callable[[str], list[tuple[Literal["thought", "answer"], str]]]
READ_MORE = "read_more"  # the name of the tool with which the window offers what it has cut


class ToolCall(NamedTuple):
    """A call that names a real tool, with checked arguments."""

    tool: str
    args: dict[str, Any]
    id: str = ""
    unsourced: tuple[str, ...] = ()  # as in an Action


@dataclass(frozen=True)
class ParsedReply:
    """What a reply means. Exactly one of `calls`, `answer` and `repair` is set."""

    thought: str = ""
    calls: tuple[ToolCall, ...] = ()
    answer: str | None = None
    repair: str | None = None
    cut: str = ""  # the end of the reply that is ignored, such as an invented observation
    unfinished: bool = False  # it ends inside a string, a code fence or a reasoning block
    unsupported: tuple[str, ...] = ()  # the figures of its answer that have no source
    guard: str = ""  # the name of the guard that has sent it back, if one has
    doubt: str = ""  # why else its answer is not to be trusted
    believed: bool = False  # it rests on an invented observation, which is to be let through


class Protocol(typing.Protocol):
    how_to_call: str  # tells the model to get a figure from a tool

    def offered(self, tools: ToolRegistry, /) -> list[Tool]: ...

    def for_tools(self, tools: list[Tool]) -> Request:
        """The start of every request."""

    def task(self, text: str) -> Message: ...

    def write(self, step: Step, shown: Shown) -> list[Message]:
        """A step as messages. `shown` gives as much of an observation as the model may see."""

    def parse(self, text: str, calls: tuple[Call, ...], tools: ToolRegistry) -> ParsedReply: ...

    def preview(self) -> Preview: ...


# What follows a thought that a person edited: the action that went with the old one is gone.
GO_ON = "Go on from that thought."
RAN_AWAY = "Your reply ran on, so it was cut and no tool ran. Send a short one, with one call."
