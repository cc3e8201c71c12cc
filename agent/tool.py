"""Tools: what the model can call."""

import functools
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict, Unpack, overload

from agent.calling.schema import Schema
from agent.calling.signature import description_of, schema_of
from agent.support.text import call_text
from agent.support.threads import in_thread

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what every provider accepts
# Then the loader checks each tool by itself, so that a bad one leaves the others usable.
LOADING_A_FILE = ContextVar("loading a file", default=False)


class ToolError(Exception):
    """An expected failure: the model reads the message as it is, and no traceback is kept."""


class Turn(NamedTuple):
    """One call in an example. With no thought, it is in the same reply as the call before it."""

    thought: str
    tool: str
    args: Any  # a dict; or a text, for a tool that needs only one
    result: str


@dataclass(frozen=True)
class Example:
    """A solved task for the prompt. It is shown if every tool that it calls is on offer."""

    task: str
    calls: Sequence[tuple[str, str, Any, str]]  # each is a Turn
    thought: str  # the one before the answer
    answer: str
    order: int = 100  # among the examples of all the tools; the lowest comes first

    def replies(self) -> list[list[Turn]]:
        replies: list[list[Turn]] = []
        for turn in map(Turn._make, self.calls):
            if turn.thought or not replies:
                replies.append([])
            replies[-1].append(turn)
        return replies


class Tool:
    """Subclass it with a `name`, a `description` and a typed `run`, sync or async."""

    name: str = ""
    description: str = ""
    changes: bool = False  # it changes something, so a call needs approval
    network: bool = False  # it reaches the network, so a call needs approval
    polled: bool = False  # asking again and again with the same result is how it is used
    timeout: float | None = 60.0
    source: str = "user"
    examples: Sequence[Example] = ()  # for a model that writes its calls as text
    advice: str = ""  # when to use it; told to a model whose answer has a figure with no source
    cue: str = ""  # a regex; the tool fits a task that matches, whatever words they share
    preview_changes: bool = False  # its preview depends on a file, which a person may edit
    # A small model is told neither of these parameters, nor the description's later paragraphs.
    advanced: Sequence[str] = ()
    run: Callable[..., Any]
    in_thread: Callable[..., Awaitable[Any]] = staticmethod(in_thread)  # calls a sync `run`

    @functools.cached_property
    def parameters(self) -> Schema:
        return schema_of(self.run)

    def needs_approval(self, args: dict[str, Any]) -> bool:
        return self.changes or self.network

    def preview(self, args: dict[str, Any]) -> str:
        """What a person reads before allowing the call."""
        return call_text(self.name, args)

    async def aclose(self) -> None:
        """Release whatever the tool keeps between calls. It may be called again afterwards."""


class FunctionTool(Tool):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.run, self.name = function, function.__name__
        self.description = description_of(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.run(*args, **kwargs)


class Options(TypedDict, total=False):
    """The attributes of a `Tool` that `@tool(...)` can set."""

    name: str
    changes: bool
    network: bool
    polled: bool
    timeout: float | None
    examples: Sequence[Example]
    advice: str


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[Options]) -> FunctionTool: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Make a tool of a typed function. Its docstring is what the model reads."""
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"tool() takes {', '.join(Options.__annotations__)}; not {min(unknown)}.")
    if function is None:
        return functools.partial(tool, **options)
    made = FunctionTool(function)
    vars(made).update(options, name=options.get("name") or made.name)
    if not LOADING_A_FILE.get():  # a bad signature fails where it is written
        made.parameters = schema_of(function)
    return made


class ToolRegistry:
    """The tools that can be called. Hidden ones stay out of the prompt until they are revealed."""

    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        self.hidden: set[str] = set()
        self.revealed: list[str] = []
        for item in tools:
            self.add(item)

    def add(self, item: Tool, *, hidden: bool = False) -> None:
        if not isinstance(item, Tool):
            raise TypeError(f"{item!r} is not a tool. Use @tool, or an instance of a Tool class.")
        if not _NAME.fullmatch(item.name):
            raise ValueError(f"A tool needs a name of 1 to 64 of A-Z a-z 0-9 _ -: {item.name!r}.")
        if not callable(getattr(item, "run", None)):
            raise TypeError(f"The tool {item.name!r} has no run() method. Add one.")
        if item.name in self._tools:
            raise ValueError(f"Two tools are named {item.name!r}. Rename one of them.")
        self._tools[item.name] = item
        if hidden:
            self.hidden.add(item.name)

    def adopt(self, other: "ToolRegistry") -> None:
        """Take on another registry's tools in place, so that a run in progress sees them."""
        for name in self.revealed:
            other.reveal(name)
        self._tools, self.hidden, self.revealed = other._tools, other.hidden, other.revealed

    def reveal(self, name: str) -> None:
        if name in self.hidden and name not in self.revealed:
            self.revealed.append(name)

    def shown(self) -> list[Tool]:
        """The tools that the model is told of from the start."""
        return [item for name, item in self._tools.items() if name not in self.hidden]

    def known(self) -> list[Tool]:
        """Those, and the ones that it has been told of since."""
        return [*self.shown(), *(self._tools[name] for name in self.revealed)]

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)
