"""Have the model sum up the conversation and the task's steps, before they overfill the window."""

from collections.abc import Iterator

from agent.backends.base import Request
from agent.events import Events, Notice, Summary
from agent.guards.aside import Aside
from agent.guards.base import Guard
from agent.history import Entry, History, Run, Step
from agent.model.window import Stretch
from agent.state import State
from agent.text import call_text, clip, count_tokens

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
        stretch = window.to_sum_up(state.tools, state.briefing)
        if stretch is None or self._failed == (id(state.history.run), stretch.through):
            return
        aside = Aside(state, "summary")
        # Asked in place, a model has every word before it, and the server's cache holds.
        # A small one would take its examples for a part of the conversation.
        if stretch.request and not model.small:
            words = min(stretch.longest // 4, 800)
            async for event in aside.ask(stretch.request, IN_PLACE.format(words=words)):
                yield event
        if not _usable(aside, stretch):
            async for event in _from_a_digest(aside, stretch, state):
                yield event
        if _usable(aside, stretch):
            yield Summary(state.step, aside.text, through=stretch.through)
        else:  # the window then shortens and drops what is old
            self._failed = id(state.history.run), stretch.through
            why = aside.problem or "The reply was too long."
            yield Notice(state.step, f"No summary could be made. {why}", "warning")


def _usable(aside: Aside, stretch: Stretch) -> bool:
    return 0 < count_tokens(aside.text) <= stretch.longest


async def _from_a_digest(aside: Aside, stretch: Stretch, state: State) -> Events:
    """A request for each part of the history. Each carries on the summary of the one before."""
    window, summary = state.model.window(state.history), ""
    size = window.size or 0
    for part in _parts(state.history, stretch.through, int(size / 2 / window.scale)):
        text = f"Summary so far: {summary}\n\n{part}" if summary else part
        start = Request(SYSTEM, reply_tokens=size // 4)
        async for event in aside.ask(start, f"{text}\n\nWrite the summary of all this."):
            yield event
        if not _usable(aside, stretch):
            return
        summary = aside.text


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
