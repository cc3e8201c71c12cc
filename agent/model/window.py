"""What the model sees: the prompt and the history as a request that fits its window."""

import math
import operator
from dataclasses import replace
from itertools import chain, takewhile

from agent.backends.base import Message, Request
from agent.conversation.briefing import Briefing
from agent.conversation.history import History
from agent.conversation.protocol import Protocol
from agent.events import Event, Notice, Prompt, Summary
from agent.model.blocks import Block, Blocks, fit, size_of, sum_up, tools_size
from agent.model.paging import ReadMore
from agent.support.text import count_tokens
from agent.tool import ToolRegistry

_GO_ON = Message("user", "Go on with the task.")


class Window(Blocks):
    """A server caches the start of a request, so old messages change as seldom as possible."""

    def __init__(self, history: History, protocol: Protocol) -> None:
        super().__init__(history, protocol)
        self.grammar = ""  # for the next reply
        self._written = 0  # entries of the history that are among the blocks
        self._given_up: list[str] = []  # for the newest request
        self._said_cut: list[Message] = []  # the task, when its attachment was last said to be cut
        self._prompt = Request("")
        self._made_from: tuple[object, Briefing] = None, Briefing()

    def request(self, tools: ToolRegistry, briefing: Briefing) -> Request:
        """The prompt for these tools, and then the history, shortened if it has to be."""
        self._given_up, cut = [], None
        while cut != self.cut:  # the first cut adds read_more to the tools, and so to the prompt
            cut = self.cut
            self.catch_up(tools, briefing)
            self._given_up += fit(self)
        request = self.request_of(self.blocks, self.body)
        if request.messages[-1].role == "assistant":  # resumed after its answer: APIs refuse that
            return replace(request, messages=(*request.messages, _GO_ON))
        return request

    def request_of(self, blocks: list[Block], tokens: int) -> Request:
        briefing = self._made_from[1]
        history = chain.from_iterable([block.messages for block in blocks])
        return replace(
            self._prompt,
            messages=(*self.examples, *briefing.messages(), *history),
            reply_tokens=self.size and self.size - int((self.head + tokens) * self.scale),
            fixed=len(self.examples) + bool(briefing.background),
            grammar=self.grammar,
        )

    def catch_up(self, tools: ToolRegistry, briefing: Briefing) -> None:
        """Write the prompt if it has changed, and the new entries of the history."""
        if self.cut and ReadMore.name not in tools:
            tools.add(ReadMore(), hidden=True)
            tools.reveal(ReadMore.name)
        offered = self.protocol.offered(tools)
        described = [(tool, tool.description, tool.parameters) for tool in offered]
        if (described, briefing) != self._made_from:
            self._made_from = described, replace(briefing)
            self._prompt = prompt = briefing.added_to(self.protocol.for_tools(offered), tools)
            self.examples = prompt.messages
            self.head = count_tokens(prompt.system) + tools_size(prompt)
            self.head += size_of(self.examples + briefing.messages())
        for entry in self.history.entries[self._written :]:
            if isinstance(entry, Summary):
                sum_up(self, entry)
            else:
                self.blocks.append(self.write(entry))
        self._written = len(self.history.entries)

    def events_for(self, step: int, request: Request) -> list[Event]:
        """A notice if anything was shortened for the request, and the request itself."""
        if attached := self.history.run.attachment:
            task = self.blocks[self.task_at]
            if task.longest < len(attached.text) and task.messages is not self._said_cut:
                self._said_cut = task.messages
                shown = f"{task.longest:,} of the {len(attached.text):,} attached characters"
                self._given_up.append(f"gave the model {shown}, and it can read on")
        size = f" of {self.size:,} tokens" if self.size else ""
        notice = Notice(step, f"To fit the window{size}: {', '.join(self._given_up)}.", "context")
        return [*[notice] * bool(self._given_up), self.sending(step, request, self.tokens)]

    def sending(self, step: int, request: Request, tokens: int) -> Prompt:
        return difference(step, self.history, request, int(tokens * self.scale), self.size)

    def calibrate(self, counted: int) -> bool:
        """Correct our estimate of tokens by the server's count.

        Returns True if the request was so near the window's size that the server may have cut it.
        """
        before, window = self.scale, self.size or math.inf
        # Ollama counts only what it has not cut, so a low count of a large request proves nothing.
        least = 1 if self.tokens * before < window / 2 else before
        self.scale = max(least, min(counted / self.tokens, 3))
        return self.scale > before and window * 0.92 < counted <= window


def difference(
    step: int, before: History, request: Request, tokens: int, size: int | None
) -> Prompt:
    """A request as an event, which holds only what differs from the request before."""
    messages = tuple(message.as_data for message in request.messages)
    kept = sum(takewhile(bool, map(operator.eq, before.messages, messages)))
    system = None if request.system == before.system else request.system
    tools = None if request.tools == before.tools else request.tools
    return Prompt(step, kept, messages[kept:], system, tools, request.stop, tokens, size)
