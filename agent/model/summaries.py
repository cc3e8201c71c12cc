"""Which blocks a summary should stand for, and how it takes their place."""

from agent.conversation.history import Step
from agent.events import Hint, Summary
from agent.model.blocks import Block, Blocks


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
