"""What the loop and a backend say to each other."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # what models take
LARGEST_IMAGE = 5 * 2**20  # bytes
MOST_IMAGES = 10


@dataclass(frozen=True)
class Call:
    """A native tool call. Its arguments stay JSON text until the loop has read them."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Message:
    """One turn. Two of one role may follow each other; a backend joins them if it has to."""

    role: Literal["user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()  # assistant; a tool message for each follows at once
    state: dict[str, Any] | None = None  # assistant; its Done.state, unless it was edited
    call_id: str = ""  # tool
    ok: bool = True  # tool
    images: tuple[str, ...] = ()  # user; as data: URLs

    @cached_property
    def as_data(self) -> dict[str, Any]:
        data = {key: value for key, value in vars(self).items() if value and key != "ok"}
        data |= {"images": [url.partition(";")[0] for url in self.images]} if self.images else {}
        return data | ({"calls": [vars(call) for call in self.calls]} if self.calls else {})


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...] = ()
    tools: tuple[dict[str, Any], ...] = ()  # native only: name, description, parameters
    stop: tuple[str, ...] = ()
    reply_tokens: int | None = None  # what the window has left for the reply, if that is known
    fixed: int = 0  # how many of the first messages are the same for every task
    grammar: str = ""  # GBNF that the reply must follow; only for a backend that asks for it
    no_calls: bool = False  # the tools are there only to keep the start of the request the same


@dataclass(frozen=True)
class Reasoning:
    """A piece of reasoning, or of its summary. It is shown as the thought and never acted on."""

    text: str


@dataclass(frozen=True)
class Tokens:
    input: int  # all of it, cached or not
    output: int
    cached: int = 0
    cache_written: int = 0


@dataclass(frozen=True)
class Done:
    """The last piece of a reply. A backend with nothing to add may leave it out."""

    # "stop": a stop sequence may have ended it. "length": the token limit cut it.
    # "runaway": a guard did.
    finish: Literal["end", "stop", "length", "runaway"] = "end"
    calls: tuple[Call, ...] = ()
    tokens: Tokens | None = None
    state: dict[str, Any] | None = None  # JSON that the backend wants back with this message
    recorded: tuple[str | None, ...] = ()  # a replay: what its actions gave when recorded
    malformed: str = ""  # the server could not read the model's tool call, for this reason


Piece = str | Reasoning | Done
Pricing = Callable[[Tokens], float]  # to US dollars


@dataclass(frozen=True)
class ModelInfo:
    """What a backend's optional `async def describe()` returns. It is asked before each request."""

    native: bool = False  # it takes native tool calls, as far as is known
    window: int | None = None
    author: Literal["model", "recording", "person"] = "model"
    guessed: bool = False  # the server could not say whether it takes native calls
    images: bool = False  # it takes images, or its server does not say
    settled: bool = False  # `native` is known to be right, so a run never changes its protocol
    small: bool = False  # it gets the help in `agent/small/`
    grammar: bool = False  # the backend can hold a reply to `Request.grammar`
    pricing: Pricing | None = None  # None: the price is unknown


class BackendError(Exception):
    """Ends the run. The message is one sentence with the cause and the fix."""

    spent = False  # the server had begun on the request, so it will charge for it


class Transient(BackendError):
    """Worth asking again, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class ToolsRefused(BackendError):
    """The server refused or dropped `tools`; the text protocol may still work."""


class Overflow(BackendError):
    """The request did not fit the window. The server may have said by how much."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class Backend(Protocol):
    """Optional: `name`, `model`, `small`, `async describe()` and `async aclose()`."""

    def complete(self, request: Request) -> AsyncIterator[Piece]: ...
