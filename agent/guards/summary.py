"""Have the model sum up the earlier turns of a conversation before they fill the window."""

from collections.abc import Iterator

from agent.backends.base import BackendError, Message, Request
from agent.events import Events, Notice, Summary
from agent.guards.base import Guard
from agent.history import Entry, History, Run, Step
from agent.model.reply import RawReply
from agent.state import State
from agent.text import call_text, clip, count_tokens

SYSTEM = (
    "You write the summary of a conversation between a user and an assistant. Keep what the user "
    "asked for and told, what was found, what was changed, and all names and figures. Add nothing. "
    "Reply with the summary alone, in a few short sentences."
)


class Summarise(Guard):
    name = "summary"

    async def before_request(self, state: State) -> Events:
        model = state.model
        window = model.window(state.history)
        if not (model.live and window.size and window.needs_summary(state.tools, state.briefing)):
            return
        summary, longest = "", min(window.size // 8, 2000)
        for part in _parts(state.history, int(window.size / 2 / window.scale)):
            text = f"Summary so far: {summary}\n\n{part}" if summary else part
            asked = Message("user", f"{text}\n\nWrite the summary of all this.")
            request = Request(SYSTEM, (asked,), reply_tokens=longest)
            raw = RawReply(state.step, request, model.protocol)
            try:
                async for piece in state.receive(model.backend.complete(request)):
                    raw.add(piece)
            except BackendError as error:  # the window then drops old turns instead
                yield Notice(state.step, f"No summary could be made. {error}", "warning")
                return
            yield raw.usage(count_tokens(SYSTEM + asked.content), state.model.info)
            summary = raw.text.rpartition("</think>")[2].strip()[: 3 * longest] or summary
        if summary:
            yield Summary(state.step, summary)


def _parts(history: History, most_tokens: int) -> Iterator[str]:
    """The turns before the task in hand, in pieces that the model can read at one time."""
    earlier = history.entries[
        : next(at for at, e in enumerate(history.entries) if e is history.run)
    ]
    lines: list[str] = []
    start = 0  # of the lines of the newest task
    for entry in earlier:
        if isinstance(entry, Summary):  # it stands for all that came before its own task
            lines[:start], start = [f"Earlier: {entry.text}"], 1
        else:
            start = len(lines) if isinstance(entry, Run) else start
            lines += [clip(line, most_tokens // 2) for line in _lines(entry)]
    part: list[str] = []
    size = 0
    for line in lines:
        if part and size + count_tokens(line) > most_tokens:
            yield "\n".join(part)
            part, size = [], 0
        part.append(line)
        size += count_tokens(line)
    yield "\n".join(part)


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
