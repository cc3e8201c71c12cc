"""The history as messages: a block for each entry, which is written once and counted."""

from dataclasses import dataclass, replace

from agent.backends.base import Message, Request
from agent.conversation.history import Entry, History, Run, Step
from agent.conversation.protocol import READ_MORE, Protocol
from agent.events import Observation, Summary
from agent.support.text import count_tokens

# Characters of one observation that the model sees at once. Between these, a window's tokens.
LEAST, LONGEST = 12_000, 100_000
LONGEST_ATTACHMENT = 4_000_000
UNKNOWN_SIZE = 128_000  # tokens; if the window is smaller, the server will say so
SHORT = 100  # and of an old one, once the window is full
PER_MESSAGE = 5  # tokens that a chat template adds
PER_IMAGE = 1000
IMAGES = "These images came with that result."


@dataclass(eq=False)
class Block:
    entry: Entry
    messages: list[Message]
    tokens: int
    longest: int  # characters of each observation


def size_of(messages: list[Message] | tuple[Message, ...]) -> int:
    texts = (m.content + "".join(c.name + c.arguments for c in m.calls) for m in messages)
    images = sum(len(message.images) for message in messages)
    return sum(count_tokens(text) + PER_MESSAGE for text in texts) + PER_IMAGE * images


def tools_size(request: Request) -> int:
    return count_tokens(str(request.tools)) if request.tools else 0


def page(seen: Observation, start: int, end: int) -> str:
    if end >= len(seen.text):
        return seen.text[start:]
    how = f'{READ_MORE}(id="{seen.id}", offset={end})'
    return f"{seen.text[start:end]}\n[Cut: {len(seen.text) - end} more characters. Call {how}]"


class Blocks:
    def __init__(self, history: History, protocol: Protocol) -> None:
        self.history, self.protocol = history, protocol
        self.size: int | None = None  # of the window in tokens, if it is known
        self.images = False  # the model is shown those that tools give
        self.scale = 1.0  # the server's count of tokens over ours, where that is more
        self.examples: tuple[Message, ...] = ()
        self.blocks: list[Block] = []
        self.head = self.body = 0  # tokens of the prompt, and of the blocks
        self.dropped = 0  # steps that are left out
        self.gap: Block | None = None  # the line that stands for those
        self.cut = False  # a text has been cut, so read_more is on offer

    @property
    def tokens(self) -> int:
        """Our count of the request."""
        return self.head + self.body

    @property
    def limit(self) -> float:
        """The tokens that a request may have, by our count. The rest is for the reply."""
        size = self.size or UNKNOWN_SIZE
        return (size - min(size // 6, 8192)) / self.scale

    @property
    def task_at(self) -> int:
        """The place of the task in hand."""
        places = reversed(range(len(self.blocks)))
        return next(at for at in places if isinstance(self.blocks[at].entry, Run))

    def put(self, blocks: list[Block]) -> None:
        self.blocks, self.body = blocks, sum(block.tokens for block in blocks)

    def page_end(self, text: str, start: int = 0, share: float = 1) -> int:
        """Where the part of `text` that the model may see at once ends."""
        longest = min(LONGEST, max(LEAST, self.size or 0))
        end = min(len(text), start + int(longest * share))
        if self.size:
            most = self.size * share / 4 / self.scale
            while end - start > SHORT and (tokens := count_tokens(text[start:end])) > most:
                end = start + max(SHORT, int((end - start) * most / tokens) - 1)
        return end

    def write(self, entry: Entry, longest: int = LONGEST_ATTACHMENT) -> Block:
        def shown(seen: Observation) -> str:
            if len(seen.text) <= 2 * SHORT:  # the mark would be as long as what it saves
                return seen.text
            end = min(longest, self.page_end(seen.text))
            self.cut |= end < len(seen.text)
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
                self.cut |= end < len(attached.text)
                task, longest = task + page(attached, 0, end), end
            messages = [replace(self.protocol.task(task), images=entry.images)]
        elif isinstance(entry, Summary):
            messages = [Message("user", f"A summary of the conversation so far: {entry.text}")]
        else:
            messages = [Message("user", entry.text)]
        return Block(entry, messages, size_of(messages), longest)

    def _attachment_end(self, text: str) -> int:
        """All of it if that fits. If not, a part that leaves room to read on."""
        space = self.limit * 0.85 - self.head
        start = text[:LONGEST_ATTACHMENT]
        tokens = count_tokens(start)
        return len(start) if tokens <= space else max(SHORT, int(len(start) * space / 2 / tokens))
