"""Make room in the window: with a summary, or else by shortening and dropping old steps.

Many blocks change at one time, so that the server's cache then holds for several steps.
"""

from dataclasses import replace

from agent.backends.base import BackendError, Message
from agent.conversation.history import Run, Step
from agent.events import Hint, Summary
from agent.model.blocks import LONGEST, SHORT, Block, Blocks, size_of
from agent.support.text import plural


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
    window.put([task, *kept, told, *rest[end:]] if end else [told, task, *rest])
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
        window.body -= saved
    return saved > 0


def _drop(window: Blocks, blocks: list[Block], goal: float) -> None:
    """Leave out the oldest of these, and put a line that says so where the first one stood."""
    gone: set[Block] = set()
    for block in blocks:
        if window.tokens <= goal:
            break
        gone.add(block)
        window.body -= block.tokens
        window.dropped += isinstance(block.entry, Step)
    if gone:
        window.body -= window.gap.tokens if window.gap else 0
        at = next(at for at, b in enumerate(window.blocks) if b in gone or b is window.gap)
        window.blocks = [b for b in window.blocks if b not in gone and b is not window.gap]
        text = f"[Left out to save space: {plural(window.dropped, 'earlier step')}.]"
        window.gap = window.write(Hint(0, text, "budget"))
        window.blocks.insert(at, window.gap)
        window.body += window.gap.tokens
