"""What the model sees: the history as messages, kept inside the model's window."""

import math
from dataclasses import dataclass, replace

from agent.backends.base import BackendError, Message, Request
from agent.events import Hint, Observation, Prompt
from agent.history import Entry, History, Run, Step
from agent.protocol import Protocol
from agent.text import count_tokens
from agent.tool import Tool, ToolError, ToolRegistry

LONGEST = 12_000  # characters of one observation that the model sees at once
SHORT = 100  # and of an old one, once the window is full
PER_MESSAGE = 5  # tokens that a chat template adds
_GO_ON = Message("user", "Go on with the task.")


@dataclass(eq=False)
class _Block:
    entry: Entry
    messages: list[Message]
    tokens: int
    longest: int  # characters of each observation


def _size(messages: list[Message] | tuple[Message, ...]) -> int:
    texts = (m.content + "".join(c.name + c.arguments for c in m.calls) for m in messages)
    return sum(count_tokens(text) + PER_MESSAGE for text in texts)


def tools_size(request: Request) -> int:
    return count_tokens(str(request.tools)) if request.tools else 0


class ReadMore(Tool):
    name = "read_more"
    description = "Read on in an observation that was cut short."
    source = "built-in"

    def __init__(self, context: "Context") -> None:
        self.context = context

    async def run(self, id: str, offset: int) -> str:
        seen = self.context.history.observations.get(id)
        if seen is None or not 0 <= offset < len(seen.text):
            raise ToolError("nothing is there. Use the id and offset given where the text was cut.")
        return _page(seen, offset, self.context.page_end(seen.text, offset, 0.8))


def _page(seen: Observation, start: int, end: int) -> str:
    if end >= len(seen.text):
        return seen.text[start:]
    how = f'read_more(id="{seen.id}", offset={end})'
    return f"{seen.text[start:end]}\n[Cut: {len(seen.text) - end} more characters. Call {how}]"


class Context:
    """Each entry is written once. Old ones change only when the window fills, and then many at a
    time, so that the server's cache of the prefix stays useful."""

    def __init__(self, history: History, protocol: Protocol, window: int | None) -> None:
        self.history, self.protocol, self.window = history, protocol, window
        self.scale = 1.0  # the server's count of tokens over ours, where that is more
        self._blocks: list[_Block] = []
        self._messages: list[Message] = []
        self._written = self._dropped = self._body = self._head = 0
        self._examples: tuple[Message, ...] = ()
        self._gap: _Block | None = None
        self._frame: Request | None = None
        self._sent: Request | None = None
        self._rewritten = self._cut = False

    @property
    def tokens(self) -> int:
        """Our count of the request."""
        return self._head + self._body

    def page_end(self, text: str, start: int = 0, share: float = 1) -> int:
        """Where the part of `text` that the model may see at once ends."""
        end = min(len(text), start + int(LONGEST * share))
        if self.window:
            room = self.window * share / 4 / self.scale
            while end - start > SHORT and (tokens := count_tokens(text[start:end])) > room:
                end = start + max(SHORT, int((end - start) * room / tokens) - 1)
        return end

    def request(self, tools: ToolRegistry) -> tuple[Request, str]:
        """The next request, and a sentence for the person if anything was shortened for it."""
        for entry in self.history.entries[self._written :]:
            self._blocks.append(block := self._write(entry))
            self._messages += block.messages
            self._body += block.tokens
        self._written = len(self.history.entries)
        done: list[str] = []
        while True:  # twice if fitting makes the first cut, as the tools then gain read_more
            self._offer_read_more(tools)
            frame, cut = self.protocol.frame(tools), self._cut
            if frame is not self._frame:
                self._frame, self._rewritten, self._examples = frame, True, frame.messages
                self._head = count_tokens(frame.system) + _size(frame.messages) + tools_size(frame)
            done += self._fit(frame, self.window) if self.window else ()
            if cut == self._cut:
                break
        messages = (*self._examples, *self._messages)
        if messages[-1].role == "assistant":  # resumed after its answer; APIs refuse to continue it
            messages += (_GO_ON,)
        room = self.window - int(self.tokens * self.scale) if self.window else None
        notice = f"To fit the window of {self.window:,} tokens: {', '.join(done)}." if done else ""
        return replace(frame, messages=messages, room=room, fixed=len(self._examples)), notice

    def prompt(self, step: int, request: Request) -> Prompt:
        """The request as an event: only what differs from the one before."""
        before, self._sent = self._sent, request
        kept = len(before.messages) if before else 0
        if before and self._rewritten:
            pairs = zip(before.messages, request.messages, strict=False)
            same = (at for at, (old, new) in enumerate(pairs) if old is not new)
            kept = next(same, min(kept, len(request.messages)))
        self._rewritten = False
        return Prompt(
            step,
            kept,
            tuple(message.to_dict() for message in request.messages[kept:]),
            None if before and before.system == request.system else request.system,
            None if before and before.tools == request.tools else request.tools,
            request.stop,
            int(self.tokens * self.scale),
            self.window,
        )

    def calibrate(self, counted: int) -> bool:
        """Learn from the server's count. True if the request was so much fuller than we meant it
        to be that the server may have cut it."""
        before, window = self.scale, self.window or math.inf
        # Ollama counts only what it has not cut, so a low count of a large request proves nothing.
        least = 1 if self.tokens * before < window / 2 else before
        self.scale = max(least, min(counted / self.tokens, 3))
        return self.scale > before and window * 0.92 < counted <= window

    def _offer_read_more(self, tools: ToolRegistry) -> None:
        if isinstance(reader := tools.get(ReadMore.name), ReadMore):
            reader.context = self
        elif self._cut and reader is None:
            tools.add(ReadMore(self), hidden=True)
            tools.reveal(ReadMore.name)

    def _write(self, entry: Entry, longest: int = LONGEST) -> _Block:
        def shown(seen: Observation) -> str:
            if len(seen.text) <= 2 * SHORT:  # the mark would be as long as what it saves
                return seen.text
            end = min(longest, self.page_end(seen.text))
            self._cut |= end < len(seen.text)
            return _page(seen, 0, end)

        if isinstance(entry, Step):
            messages = self.protocol.write(entry, shown)
        elif isinstance(entry, Run):
            messages = [self.protocol.task(entry.task)]
        else:
            messages = [Message("user", entry.text)]
        return _Block(entry, messages, _size(messages), longest)

    def _fit(self, frame: Request, window: int) -> list[str]:
        """Give up what matters least until the request fits, and say what was given up."""
        limit = (window - min(window // 6, 8192)) / self.scale  # the rest is for the reply
        if self.tokens <= limit:
            return []
        goal, done = self._head + (limit - self._head) * 0.7, []
        steps = [block for block in self._blocks if isinstance(block.entry, Step)]
        if count := sum(self._shorten(block, SHORT, goal) for block in steps[:-1]):
            done.append(f"shortened the observations of {_steps(count)}")
        before, newest = self._dropped, steps[-1] if steps else None
        now = max(
            at for at, b in enumerate(self._blocks) if b is newest or b.entry is self.history.run
        )
        old = [block for block in self._blocks[:now] if block is not self._gap]
        for rank in (0, 1):
            if self.tokens > limit:
                self._drop([b for b in old if b is not newest and self._rank(b) == rank], goal)
        if self.tokens > limit and self._examples:
            self._examples, self._head = (), self._head - _size(frame.messages)
            done.append("left out the examples")
        if newest and sum(self._shorten(newest, LONGEST >> n, limit) for n in range(1, 8)):
            done.append("shortened the newest observations")
        if newest and self.tokens > limit and self._brief(newest):
            done.append("shortened the newest reply")
        if newest and self.tokens * self.scale > window * 0.95:
            self._drop([newest], goal)
        if self._dropped > before:
            done.append(f"left out {_steps(self._dropped - before)}")
        self._messages = [message for block in self._blocks for message in block.messages]
        self._rewritten = True
        if (needed := self.tokens * self.scale) > window * 0.95:
            raise BackendError(
                f"The task and the tools need about {needed:,.0f} tokens, but the model's window "
                f"is {window:,}: shorten the task, offer fewer tools, or give it a larger window."
            )
        return done

    def _rank(self, block: _Block) -> int:
        """0 is left out first, then 1: earlier tasks and their answers. 2 is never left out."""
        match block.entry:
            case entry if entry is self.history.run:
                return 2
            case Run() | Step(answer=str()) | Hint(kind="person"):
                return 1
        return 0

    def _shorten(self, block: _Block, longest: int, goal: float) -> bool:
        if block.longest <= longest or self.tokens <= goal:
            return False
        block.longest = longest
        return self._rewrite(block, self._write(block.entry, longest).messages)

    def _brief(self, block: _Block) -> bool:
        """Cut the model's own words, which may have run on until they filled the window."""
        reply, *rest = block.messages
        text = reply.content[: 4 * SHORT] + " […]"
        calls = tuple(
            replace(call, arguments="{}") if len(call.arguments) > 4 * SHORT else call
            for call in reply.calls
        )
        return self._rewrite(block, [Message(reply.role, text, calls), *rest])

    def _rewrite(self, block: _Block, messages: list[Message]) -> bool:
        if (saved := block.tokens - _size(messages)) > 0:
            block.messages, block.tokens = messages, block.tokens - saved
            self._body -= saved
        return saved > 0

    def _drop(self, blocks: list[_Block], goal: float) -> None:
        """Leave out the oldest of these, and put a line that says so where the first one stood."""
        gone: set[_Block] = set()
        for block in blocks:
            if self.tokens <= goal:
                break
            gone.add(block)
            self._body -= block.tokens
            self._dropped += isinstance(block.entry, Step)
        if gone:
            self._body -= self._gap.tokens if self._gap else 0
            at = next(at for at, b in enumerate(self._blocks) if b in gone or b is self._gap)
            self._blocks = [b for b in self._blocks if b not in gone and b is not self._gap]
            text = f"[Left out to save space: {_steps(self._dropped)}.]"
            self._gap = self._write(Hint(0, text, "budget"))
            self._blocks.insert(at, self._gap)
            self._body += self._gap.tokens


def _steps(count: int) -> str:
    return f"{count} earlier step{'s' * (count != 1)}"
