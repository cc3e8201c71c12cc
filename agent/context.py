"""What the model sees: the history as messages, kept inside the model's window."""

from dataclasses import dataclass, replace

from agent.backends.base import BackendError, Message, Request
from agent.events import Observation, Prompt
from agent.history import Entry, History, Run, Step
from agent.protocol import Protocol
from agent.text import count_tokens
from agent.tool import Tool, ToolError, ToolRegistry

LONGEST = 12_000  # characters of one observation that the model sees at once
SHORT = 100  # and of an old one, once the window is full
PER_MESSAGE = 5  # tokens that a chat template adds


@dataclass
class _Block:
    entry: Entry
    messages: list[Message]
    tokens: int
    shortened: bool = False


def _size(messages: list[Message] | tuple[Message, ...]) -> int:
    texts = (m.content + "".join(c.name + c.arguments for c in m.calls) for m in messages)
    return sum(count_tokens(text) + PER_MESSAGE for text in texts)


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
        self.tokens = 0  # our count of the last request
        self._blocks: list[_Block] = []
        self._messages: list[Message] = []
        self._written = self._dropped = self._body = self._head = 0
        self._examples = True
        self._frame: Request | None = None
        self._sent: Request | None = None
        self._rewritten = self._cut = False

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
        self._offer_read_more(tools)
        frame = self.protocol.frame(tools)
        if frame is not self._frame:
            self._frame, self._rewritten, self._examples = frame, True, True
            self._head = count_tokens(frame.system + str(frame.tools)) + _size(frame.messages)
        notice = self._fit(frame, self.window) if self.window else ""
        self.tokens = self._head + self._body
        room = self.window - int(self.tokens * self.scale) if self.window else None
        messages = (*(frame.messages if self._examples else ()), *self._messages)
        return Request(frame.system, messages, frame.tools, frame.stop, room), notice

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

    def calibrate(self, counted: int) -> None:
        """Learn from the server's count. Never downwards: Ollama counts what it has not cut."""
        self.scale = max(self.scale, min(counted / self.tokens, 2.0))

    def _offer_read_more(self, tools: ToolRegistry) -> None:
        if self._cut:
            if ReadMore.name not in tools:
                tools.add(ReadMore(self), hidden=True)
                tools.reveal(ReadMore.name)
            elif isinstance(reader := tools[ReadMore.name], ReadMore):
                reader.context = self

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
        return _Block(entry, messages, _size(messages))

    def _fit(self, frame: Request, window: int) -> str:
        limit = (window - min(window // 6, 8192)) / self.scale  # the rest is for the reply
        if self._head + self._body <= limit:
            return ""
        blocks, done = self._blocks, []
        goal = self._head + (limit - self._head) * 0.7
        newest = max((at for at, b in enumerate(blocks) if isinstance(b.entry, Step)), default=0)
        if count := sum(self._shorten(at, SHORT, goal) for at in range(newest)):
            done.append(f"shortened the observations of {count} old step{'s' * (count > 1)}")
        if self._head + self._body > limit and (count := self._drop(newest, goal)):
            done.append(f"left out the {count} oldest step{'s' * (count > 1)}")
        if self._head + self._body > limit and self._examples and frame.messages:
            self._examples, self._head = False, self._head - _size(frame.messages)
            done.append("left out the examples")
        if self._head + self._body > limit:
            for longest in (LONGEST // 4, LONGEST // 16, SHORT):
                for at, block in enumerate(self._blocks):
                    block.shortened = False
                    self._shorten(at, longest, limit)
            done.append("shortened the newest observations")
        self._assemble()
        if (needed := (self._head + self._body) * self.scale) > window * 0.95:
            raise BackendError(
                f"The task and the tools need about {needed:,.0f} tokens, but the model's window "
                f"is {window:,}: shorten the task, offer fewer tools, or give it a larger window."
            )
        return f"To fit the window of {window:,} tokens: {', '.join(done)}."

    def _shorten(self, at: int, longest: int, goal: float) -> bool:
        old = self._blocks[at]
        if old.shortened or self._head + self._body <= goal:
            return False
        new = self._write(old.entry, longest)
        old.shortened = True
        if new.tokens >= old.tokens:
            return False
        self._blocks[at] = replace(new, shortened=True)
        self._body -= old.tokens - new.tokens
        return True

    def _drop(self, newest: int, goal: float) -> int:
        """Leave out the oldest entries, but never the task in hand or the newest step."""
        kept, before, full = [], self._dropped, True
        for at, block in enumerate(self._blocks):
            # A conversation has to open with a task, so an earlier run goes whole or not at all.
            if isinstance(block.entry, Run) or any(b.entry is self.history.run for b in kept):
                full = self._head + self._body > goal
            if full and at < newest and block.entry is not self.history.run:
                self._body -= block.tokens
                self._dropped += isinstance(block.entry, Step)
            else:
                kept.append(block)
        self._blocks = kept
        return self._dropped - before

    def _assemble(self) -> None:
        self._messages, self._rewritten = [], True
        gap = Message("user", f"[{self._dropped} earlier steps are left out to save space.]")
        if self._dropped and not isinstance(self._blocks[0].entry, Run):
            self._messages.append(gap)
        for block in self._blocks:
            self._messages += block.messages
            if self._dropped and block is self._blocks[0] and isinstance(block.entry, Run):
                self._messages.append(gap)
        self._body = _size(self._messages)
