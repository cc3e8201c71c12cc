"""What the model sees: the history as messages, kept inside the model's window."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent.backends.base import BackendError, Message, Request
from agent.briefing import Briefing
from agent.events import Event, Hint, Notice, Observation, Prompt, Summary
from agent.history import Entry, History, Run, Step
from agent.model.paging import ReadMore, page
from agent.protocol import Protocol
from agent.text import count_tokens
from agent.tool import ToolRegistry

# Characters of one observation that the model sees at once. Between these, a window's tokens.
LEAST, LONGEST = 12_000, 100_000
LONGEST_ATTACHMENT = 4_000_000
UNKNOWN_SIZE = 128_000  # tokens; if the window is smaller, the server will say so
SHORT = 100  # and of an old one, once the window is full
PER_MESSAGE = 5  # tokens that a chat template adds
PER_IMAGE = 1000
IMAGES = "These images came with that result."
_GO_ON = Message("user", "Go on with the task.")


@dataclass(eq=False)
class _Block:
    entry: Entry
    messages: list[Message]
    tokens: int
    longest: int  # characters of each observation


class Stretch(NamedTuple):
    """The earlier turns, and perhaps the first steps of the task in hand."""

    through: int  # as in a Summary
    longest: int  # tokens that its summary may have
    request: Request | None  # the start of a request that holds all of it, if that fits


def size_of(messages: list[Message] | tuple[Message, ...]) -> int:
    texts = (m.content + "".join(c.name + c.arguments for c in m.calls) for m in messages)
    images = sum(len(message.images) for message in messages)
    return sum(count_tokens(text) + PER_MESSAGE for text in texts) + PER_IMAGE * images


def _limit(size: int) -> int:
    """The tokens that a request may have. The rest of the window is for the reply."""
    return size - min(size // 6, 8192)


def tools_size(request: Request) -> int:
    return count_tokens(str(request.tools)) if request.tools else 0


class Window:
    """The messages that a model gets for one history.

    A server caches the start of a request, so old messages should change as seldom as possible.
    Each entry is written once. When the window fills, many are shortened at one time.
    """

    def __init__(self, history: History, protocol: Protocol, size: int | None) -> None:
        self.history, self.protocol = history, protocol
        self.size = size  # in tokens, if it is known
        self.grammar = ""  # for the next reply
        self.images = False  # the model is shown those that tools give
        self.scale = 1.0  # the server's count of tokens over ours, where that is more
        self._blocks: list[_Block] = []
        self._messages: list[Message] = []
        self._written = 0  # entries of the history that are among the blocks
        self._dropped = 0  # steps that are left out
        self._head = self._body = 0  # tokens of the prompt, and of the history
        self._given_up: list[str] = []  # for the newest request
        self._examples: tuple[Message, ...] = ()
        self._gap: _Block | None = None  # the line that stands for what is left out
        self._said_cut: list[Message] = []  # the task, when its attachment was last said to be cut
        self._briefed: tuple[Message, ...] = ()
        self._prompt = Request("")
        self._made_from: tuple[Request | None, Briefing] = None, Briefing()
        self._sent: Request | None = None
        self._rewritten = False  # a message that was already sent has changed
        self._cut = False  # an observation has been cut, so read_more is on offer

    @property
    def tokens(self) -> int:
        """Our count of the request."""
        return self._head + self._body

    def page_end(self, text: str, start: int = 0, share: float = 1) -> int:
        """Where the part of `text` that the model may see at once ends."""
        longest = min(LONGEST, max(LEAST, self.size or 0))
        end = min(len(text), start + int(longest * share))
        if self.size:
            most = self.size * share / 4 / self.scale
            while end - start > SHORT and (tokens := count_tokens(text[start:end])) > most:
                end = start + max(SHORT, int((end - start) * most / tokens) - 1)
        return end

    def request(self, tools: ToolRegistry, briefing: Briefing) -> Request:
        """The prompt for these tools, and then the history, shortened if it has to be."""
        self._given_up = []
        while True:  # the first cut adds read_more to the tools, and then the prompt is made again
            cut = self._cut
            prompt = self._catch_up(tools, briefing)
            self._given_up += self._fit(prompt, self.size) if self.size else ()
            if cut == self._cut:
                break
        messages = (*self._examples, *self._briefed, *self._messages)
        if messages[-1].role == "assistant":  # resumed after its answer; APIs refuse to continue it
            messages += (_GO_ON,)
        left = self.size - int(self.tokens * self.scale) if self.size else None
        fixed = len(self._examples) + bool(briefing.background)
        return replace(
            prompt, messages=messages, reply_tokens=left, fixed=fixed, grammar=self.grammar
        )

    def to_sum_up(self, tools: ToolRegistry, briefing: Briefing) -> Stretch | None:
        """The start of the history, if the window is full and a summary would make real room."""
        prompt, limit = self._catch_up(tools, briefing), _limit(self.size or 0) / self.scale
        space = limit - self._head
        if self._body < 0.75 * space:
            return None
        end = task = self._task_at()
        if self._body > space:  # then this task's own steps go too, all but the newest
            steps = [at for at, b in enumerate(self._blocks) if isinstance(b.entry, Step)]
            end = max([task, *steps[-1:]])
        blocks = self._blocks[:end]
        stay = {self._blocks[task], *self._kept(blocks[task + 1 :])}
        gone = (b for b in blocks if not (b in stay or isinstance(b.entry, Summary)))
        if sum(block.tokens for block in gone) <= max(0, space / 4):
            return None
        through = max(
            (b.entry.number for b in blocks[task:] if isinstance(b.entry, Step)), default=0
        )
        messages = (*self._examples, *self._briefed, *(m for b in blocks for m in b.messages))
        left = (self.size or 0) - int((self._head + sum(b.tokens for b in blocks)) * self.scale)
        request = replace(prompt, messages=messages, reply_tokens=left)
        fits = sum(block.tokens for block in blocks) <= space
        return Stretch(through, int(space / 4), request if fits else None)

    def _kept(self, blocks: list[_Block]) -> list[_Block]:
        """What stays word for word beside a summary of these blocks of the task in hand.

        That is what the person has said, and the first steps. In those the model found its way
        about, and while they stay, so does the server's cache of them.
        """
        room = (_limit(self.size or 0) / self.scale - self._head) / 3
        room -= self._blocks[self._task_at()].tokens
        kept = []
        for block in blocks:
            room = -1 if isinstance(block.entry, Summary) else room - block.tokens
            if room >= 0 or (isinstance(block.entry, Hint) and block.entry.kind == "person"):
                kept.append(block)
        return kept

    def _task_at(self) -> int:
        return max(at for at, block in enumerate(self._blocks) if isinstance(block.entry, Run))

    def _catch_up(self, tools: ToolRegistry, briefing: Briefing) -> Request:
        """Write the new entries of the history, and return the prompt."""
        self._offer_read_more(tools)
        plain = self.protocol.prompt(tools)
        if plain is not self._made_from[0] or briefing != self._made_from[1]:
            self._made_from, self._rewritten = (plain, replace(briefing)), True
            self._prompt = prompt = briefing.added_to(plain, tools)
            self._examples, self._briefed = prompt.messages, briefing.messages()
            self._head = count_tokens(prompt.system) + tools_size(prompt)
            self._head += size_of(self._examples + self._briefed)
        for entry in self.history.entries[self._written :]:
            if isinstance(entry, Summary):
                self._sum_up(entry)
            else:
                self._blocks.append(block := self._write(entry))
                self._messages += block.messages
                self._body += block.tokens
        self._written = len(self.history.entries)
        return self._prompt

    def _sum_up(self, summary: Summary) -> None:
        task, *rest = self._blocks[self._task_at() :]
        covered = [
            at
            for at, b in enumerate(rest)
            if isinstance(b.entry, Step) and b.entry.number <= summary.through
        ]
        end, told = max(covered, default=-1) + 1, self._write(summary)
        kept = self._kept(rest[:end])
        self._blocks = [task, *kept, told, *rest[end:]] if end else [told, task, *rest]
        self._gap = self._gap if self._gap in self._blocks else None
        self._messages = [message for block in self._blocks for message in block.messages]
        self._body, self._rewritten = sum(block.tokens for block in self._blocks), True

    def events_for(self, step: int, request: Request) -> list[Event]:
        """A notice if anything was shortened for the request, and the request itself."""
        events: list[Event] = []
        task, attached = self._blocks[self._task_at()], self.history.run.attachment
        if attached and task.longest < len(attached.text) and task.messages is not self._said_cut:
            self._said_cut = task.messages
            shown = f"{task.longest:,} of the {len(attached.text):,} attached characters"
            self._given_up.append(f"gave the model {shown}, and it can read on")
        if self._given_up:
            size = f" of {self.size:,} tokens" if self.size else ""
            text = f"To fit the window{size}: {', '.join(self._given_up)}."
            events.append(Notice(step, text, "context"))
        return [*events, self._difference(step, request)]

    def aside(self, step: int, request: Request, purpose: str) -> Prompt:
        """The event of a request that is no step."""
        self._rewritten = True
        prompt, self._rewritten = self._difference(step, request), True
        tokens = count_tokens(request.system) + tools_size(request) + size_of(request.messages)
        return replace(prompt, tokens=int(tokens * self.scale), purpose=purpose)

    def _difference(self, step: int, request: Request) -> Prompt:
        """The request as an event, which holds only what differs from the request before."""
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
            self.size,
        )

    def calibrate(self, counted: int) -> bool:
        """Correct our estimate of tokens by the server's count.

        Returns True if the request was so near the window's size that the server may have cut it.
        """
        before, window = self.scale, self.size or math.inf
        # Ollama counts only what it has not cut, so a low count of a large request proves nothing.
        least = 1 if self.tokens * before < window / 2 else before
        self.scale = max(least, min(counted / self.tokens, 3))
        return self.scale > before and window * 0.92 < counted <= window

    def _offer_read_more(self, tools: ToolRegistry) -> None:
        if self._cut and ReadMore.name not in tools:
            tools.add(ReadMore(), hidden=True)
            tools.reveal(ReadMore.name)

    def _write(self, entry: Entry, longest: int = LONGEST_ATTACHMENT) -> _Block:
        def shown(seen: Observation) -> str:
            if len(seen.text) <= 2 * SHORT:  # the mark would be as long as what it saves
                return seen.text
            end = min(longest, self.page_end(seen.text))
            self._cut |= end < len(seen.text)
            return page(seen, 0, end)

        if isinstance(entry, Step):
            messages = self.protocol.write(entry, shown)
            images = [url for seen in entry.observations.values() for url in seen.images]
            if images and self.images and longest > SHORT:
                messages.append(Message("user", IMAGES, images=tuple(images)))
        elif isinstance(entry, Run):
            task = entry.question
            if attached := entry.attachment:
                end = min(longest, self._attachment_end(attached.text))
                self._cut |= end < len(attached.text)
                task, longest = task + page(attached, 0, end), end
            messages = [replace(self.protocol.task(task), images=entry.images)]
        elif isinstance(entry, Summary):
            messages = [Message("user", f"A summary of the conversation so far: {entry.text}")]
        else:
            messages = [Message("user", entry.text)]
        return _Block(entry, messages, size_of(messages), longest)

    def _attachment_end(self, text: str) -> int:
        """All of it if that fits. If not, a part that leaves room to read on."""
        size = self.size or UNKNOWN_SIZE
        space = (_limit(size) - size / 8) / self.scale - self._head
        start = text[:LONGEST_ATTACHMENT]
        tokens = count_tokens(start)
        return len(start) if tokens <= space else max(SHORT, int(len(start) * space / 2 / tokens))

    def _fit(self, prompt: Request, window: int) -> list[str]:
        """Give up what matters least until the request fits, and say what was given up."""
        limit = _limit(window) / self.scale
        if self.tokens <= limit:
            return []
        goal, done = self._head + (limit - self._head) * 0.7, []
        steps = [block for block in self._blocks if isinstance(block.entry, Step)]
        *earlier, task = (block for block in self._blocks if isinstance(block.entry, Run))
        if sum(self._shorten(block, SHORT, goal) for block in earlier):
            done.append("shortened earlier attachments")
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
        while self.tokens > limit and task.longest > 10 * SHORT:
            self._shorten(task, task.longest // 2, limit)
        if self.tokens > limit and self._examples:
            self._examples, self._head = (), self._head - size_of(prompt.messages)
            done.append("left out the examples")
        if newest and sum(self._shorten(newest, LONGEST >> n, limit) for n in range(1, 11)):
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
            case Run() | Summary() | Step(answer=str()) | Hint(kind="person"):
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
        if (saved := block.tokens - size_of(messages)) > 0:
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
