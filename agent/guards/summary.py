"""Have the model sum up the conversation and the task's steps, before they overfill the window."""

from collections.abc import Iterator

from agent.backends.base import Request
from agent.conversation.history import Entry, History, Run, Step
from agent.conversation.state import State
from agent.events import Events, Notice, Summary
from agent.guards.aside import Aside
from agent.guards.base import Guard
from agent.model.blocks import to_sum_up
from agent.support.text import call_text, clip, count_tokens

KEEP = (
    "Keep what the user asked for and told, what was found, what was changed, what is left to do, "
    "and all names and figures. Add nothing. Reply with the summary alone"
)
SYSTEM = (
    "You write the summary of a conversation between a user and an assistant. "
    f"{KEEP}, in a few short sentences."
)
IN_PLACE = (
    "The window is full. Call no tool. Write a summary of the conversation so far, which you will "
    f"read in its place when you go on. {KEEP}, in at most {{words}} words."
)


class Summarise(Guard):
    name = "summary"

    def __init__(self) -> None:
        self._failed: tuple[int, int] | None = None  # the run and the stretch that got none

    async def before_request(self, state: State) -> Events:
        model, window = state.model, state.model.window(state.history)
        if not (model.live and window.size):
            return
        window.catch_up(state.tools, state.briefing)
        if not (blocks := to_sum_up(window)):
            return
        own = (block.entry for block in blocks[window.task_at :])
        through = max((entry.number for entry in own if isinstance(entry, Step)), default=0)
        if self._failed == (id(state.history.run), through):
            return
        tokens, space = sum(block.tokens for block in blocks), int(window.limit - window.head)
        aside = Aside(state, "summary", longest=space // 4)
        # Asked in place, a model has every word before it, and the server's cache holds.
        # A small one would take its examples for a part of the conversation.
        if tokens <= space and not model.small:
            question = IN_PLACE.format(words=min(space // 16, 800))
            async for event in aside.ask(window.request_of(blocks, tokens), question):
                yield event
        # Or else from a digest, in parts. Each carries on the summary of the one before.
        most = int(window.size / 2 / window.scale)
        for part in () if aside.text else _parts(state.history, through, most):
            text = f"Summary so far: {aside.text}\n\n{part}" if aside.text else part
            start = Request(SYSTEM, reply_tokens=window.size // 4)
            async for event in aside.ask(start, f"{text}\n\nWrite the summary of all this."):
                yield event
            if not aside.text:
                break
        if aside.text:
            yield Summary(state.step, aside.text, through=through)
        else:  # the window then shortens and drops what is old
            self._failed = id(state.history.run), through
            yield Notice(state.step, f"No summary could be made. {aside.problem}", "warning")


def _parts(history: History, through: int, most_tokens: int) -> Iterator[str]:
    """The stretch as lines, in pieces that the model can read at one time."""
    part: list[str] = []
    size = 0
    for line in _digest(history, through, most_tokens // 2):
        if part and size + count_tokens(line) > most_tokens:
            yield "\n".join(part)
            part, size = [], 0
        part.append(line)
        size += count_tokens(line)
    yield "\n".join(part)


def _digest(history: History, through: int, longest: int) -> Iterator[str]:
    """The newest summary, and the entries of the stretch that it does not stand for."""
    entries, start, summary = history.entries, 0, ""
    steps: list[int] = []  # of the newest task: the place before it, and then those of its steps
    for at, entry in enumerate(entries):
        if isinstance(entry, Run):
            steps = [at - 1]
        elif isinstance(entry, Step):
            steps.append(at)
        elif isinstance(entry, Summary):
            start, summary = steps[entry.through] + 1, entry.text
    if summary:
        yield f"Earlier: {summary}"
    for entry in entries[start : steps[through] + 1]:
        yield from (clip(line, longest) for line in _lines(entry))


def _lines(entry: Entry) -> Iterator[str]:
    if isinstance(entry, Run):
        yield f"User: {entry.task}"
    elif isinstance(entry, Step):
        for action, seen in entry.results():
            yield f"{clip(call_text(action.tool, action.args), 200)} gave: {clip(seen.text, 600)}"
        if entry.answer:
            yield f"Assistant: {entry.answer}"
    elif getattr(entry, "kind", "") == "person":
        yield f"User: {entry.text}"
