"""The history as messages: a block for each entry, which is written once and counted.

Room is made with a summary, or else by shortening and dropping old steps. Many blocks change at
one time, so that the server's cache then holds for several steps.
"""

from dataclasses import dataclass, replace

from agent.backends.base import BackendError, Message, Request
from agent.conversation.history import Entry, History, Run, Step
from agent.conversation.protocol import READ_MORE, Protocol
from agent.events import Hint, Observation, Summary
from agent.support.text import count_tokens, plural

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
        self.head = 0  # tokens of the prompt
        self.dropped = 0  # steps that are left out
        self.gap: Block | None = None  # the line that stands for those
        self.cut = False  # a text has been cut, so read_more is on offer

    @property
    def body(self) -> int:
        return sum(block.tokens for block in self.blocks)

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


def to_sum_up(window: Blocks) -> list[Block]:
    """The first blocks, if the window is nearly full and their summary would make real room."""
    space = window.limit - window.head
    if window.body < 0.75 * space:
        return []
    end = task = window.task_at
    if window.body > space:  # then this task's own steps go too, all but the newest
        steps = [at for at, block in enumerate(window.blocks) if isinstance(block.entry, Step)]
        end = max([task, *steps[-1:]])
    blocks = window.blocks[:end]
    stay = {window.blocks[task], *_kept(window, blocks[task + 1 :])}
    gone = (b for b in blocks if not (b in stay or isinstance(b.entry, Summary)))
    return blocks if sum(block.tokens for block in gone) > max(0, space / 4) else []


def sum_up(window: Blocks, summary: Summary) -> None:
    task, *rest = window.blocks[window.task_at :]
    steps = ((at, b.entry) for at, b in enumerate(rest, 1) if isinstance(b.entry, Step))
    end = max((at for at, step in steps if step.number <= summary.through), default=0)
    told, kept = window.write(summary), _kept(window, rest[:end])
    window.blocks = [task, *kept, told, *rest[end:]] if end else [told, task, *rest]
    window.gap = window.gap if window.gap in window.blocks else None


def _kept(window: Blocks, blocks: list[Block]) -> list[Block]:
    """What stays word for word beside a summary of these blocks of the task in hand.

    That is what the person has said, and the first steps. In those the model found its way
    about, and while they stay, so does the server's cache of them.
    """
    room = (window.limit - window.head) / 3 - window.blocks[window.task_at].tokens
    kept = []
    for block in blocks:
        room = -1 if isinstance(block.entry, Summary) else room - block.tokens
        if room >= 0 or (isinstance(block.entry, Hint) and block.entry.kind == "person"):
            kept.append(block)
    return kept


def fit(window: Blocks) -> list[str]:
    """Give up what matters least until the request fits, and say what was given up."""
    limit, size = window.limit, window.size
    if not size or window.tokens <= limit:
        return []
    goal, done = window.head + (limit - window.head) * 0.7, []
    steps = [block for block in window.blocks if isinstance(block.entry, Step)]
    *earlier, task = (block for block in window.blocks if isinstance(block.entry, Run))
    if sum(_shorten(window, block, SHORT, goal) for block in earlier):
        done.append("shortened earlier attachments")
    if count := sum(_shorten(window, block, SHORT, goal) for block in steps[:-1]):
        done.append(f"shortened the observations of {plural(count, 'earlier step')}")
    before, newest = window.dropped, steps[-1] if steps else None
    now = max(
        at for at, b in enumerate(window.blocks) if b is newest or b.entry is window.history.run
    )
    old = [block for block in window.blocks[:now] if block is not window.gap]
    for rank in (0, 1):
        if window.tokens > limit:
            _drop(window, [b for b in old if b is not newest and _rank(window, b) == rank], goal)
    while window.tokens > limit and task.longest > 10 * SHORT:
        _shorten(window, task, task.longest // 2, limit)
    if window.tokens > limit and window.examples:
        window.examples, window.head = (), window.head - size_of(window.examples)
        done.append("left out the examples")
    if newest and sum(_shorten(window, newest, LONGEST >> n, limit) for n in range(1, 11)):
        done.append("shortened the newest observations")
    if newest and window.tokens > limit and _brief(window, newest):
        done.append("shortened the newest reply")
    if newest and window.tokens * window.scale > size * 0.95:
        _drop(window, [newest], goal)
    if window.dropped > before:
        done.append(f"left out {plural(window.dropped - before, 'earlier step')}")
    if (needed := window.tokens * window.scale) > size * 0.95:
        raise BackendError(
            f"The task and the tools need about {needed:,.0f} tokens, but the model's window "
            f"is {size:,}: shorten the task, offer fewer tools, or give it a larger window."
        )
    return done


def _rank(window: Blocks, block: Block) -> int:
    """0 is left out first, then 1: earlier tasks and their answers. 2 is never left out."""
    match block.entry:
        case entry if entry is window.history.run:
            return 2
        case Run() | Summary() | Step(answer=str()) | Hint(kind="person"):
            return 1
    return 0


def _shorten(window: Blocks, block: Block, longest: int, goal: float) -> bool:
    if block.longest <= longest or window.tokens <= goal:
        return False
    block.longest = longest
    return _rewrite(window, block, window.write(block.entry, longest).messages)


def _brief(window: Blocks, block: Block) -> bool:
    """Cut the model's own words, which may have run on until they filled the window."""
    reply, *rest = block.messages
    text = reply.content[: 4 * SHORT] + " […]"
    calls = tuple(
        replace(call, arguments="{}") if len(call.arguments) > 4 * SHORT else call
        for call in reply.calls
    )
    return _rewrite(window, block, [Message(reply.role, text, calls), *rest])


def _rewrite(window: Blocks, block: Block, messages: list[Message]) -> bool:
    if (saved := block.tokens - size_of(messages)) > 0:
        block.messages, block.tokens = messages, block.tokens - saved
    return saved > 0


def _drop(window: Blocks, blocks: list[Block], goal: float) -> None:
    """Leave out the oldest of these, and put a line that says so where the first one stood."""
    gone, excess = set[Block](), window.tokens - goal
    for block in blocks:
        if excess <= 0:
            break
        gone.add(block)
        excess -= block.tokens
        window.dropped += isinstance(block.entry, Step)
    if gone:
        at = next(at for at, b in enumerate(window.blocks) if b in gone or b is window.gap)
        window.blocks = [b for b in window.blocks if b not in gone and b is not window.gap]
        text = f"[Left out to save space: {plural(window.dropped, 'earlier step')}.]"
        window.gap = window.write(Hint(0, text, "budget"))
        window.blocks.insert(at, window.gap)
