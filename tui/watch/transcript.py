"""Turn a program's requests into the events of a run.

We see only the requests. A tool's result is what the next request adds after the model's reply.
Each event must be in the history before the next is taken, as these methods read it.
"""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent import events as ev
from agent.backends.base import Message, Request
from agent.budget import Stop
from agent.history import History
from agent.model.blocks import size_of
from agent.protocol import ParsedReply
from agent.receipt import figures
from agent.receipt.end import run_end
from agent.text import count_tokens

LABEL = r"(?im)^\W{0,3}observation(?: \d+)?\W{0,2}:\**\s*"
NO_RESULT = "The program did not send a result of this call to the model."
ANOTHER = "The program went on to another conversation, with no answer in this one."


class Transcript:
    def __init__(self, history: History, names: tuple[str, str], most_steps: int) -> None:
        self._history, self._names, self._most = history, names, most_steps
        self._last = Request("")
        self._began = self._replied = time.monotonic()

    @property
    def is_open(self) -> bool:
        return bool(self._history.run.task) and self._history.run.end is None

    @property
    def step(self) -> int:
        return len(self._history.run.steps) + 1

    def start(self, task: str) -> ev.RunStart:
        self._began = time.monotonic()
        return ev.RunStart(task or "(no task)", *self._names, self._most)

    def news(self, request: Request, *, one_run: bool) -> Iterator[ev.Event]:
        """What a request says that the one before did not: results, or a new task."""
        news, run = _added(self._last.messages, request.messages), self._history.run
        text = "\n".join(message.content for message in news)
        results = any(m.role == "tool" for m in news) or bool(re.search(LABEL, text[:200]))
        opening = self._last.messages[0].content if self._last.messages else None
        same = opening is not None and request.messages[0].content.startswith(opening)
        if self.is_open and not (one_run or same or (results and run.pending())):
            yield from self.end(Stop(ANOTHER))
        elif run.end and same and results:  # the program has not accepted the answer
            yield ev.RunStart(run.question, *self._names, self._most, resumed=True)
        if not self.is_open:
            asked = [m.content for m in request.messages if m.role == "user"]
            task = next((t for t in reversed(asked) if not re.match(LABEL, t)), "")
            yield self.start(re.sub(r"(?i)^(new )?task:\s*", "", task.strip()))
        elif run.pending():
            yield from self._observations(news, text)
        elif text and run.steps:
            yield ev.Hint(self.step, text, "nudge")

    def prompt(self, request: Request, window: int | None) -> ev.Prompt:
        last, self._last = self._last, request
        kept = _shared(last.messages, request.messages)
        tokens = count_tokens(f"{request.system}{request.tools or ''}") + size_of(request.messages)
        return ev.Prompt(
            self.step,
            kept,
            tuple(message.to_dict() for message in request.messages[kept:]),
            None if request.system == last.system else request.system,
            None if request.tools == last.tools else request.tools,
            request.stop,
            tokens,
            window,
        )

    def reply(self, raw: ev.Reply, meant: ParsedReply) -> Iterator[ev.Event]:
        self._replied = time.monotonic()
        yield raw
        if meant.thought:
            yield ev.Thought(raw.step, meant.thought)
        for call in meant.calls:
            yield ev.Action(raw.step, self._history.new_id(call.id), call.tool, call.args)
        if re.match(LABEL, meant.cut.strip()):
            said = "No stop sequence ended the reply, so the model went on to invent this:"
            yield ev.Notice(raw.step, f"{said}\n{meant.cut.strip()}", "warning")

    def end(self, outcome: str | Stop) -> Iterator[ev.Event]:
        run = self._history.run
        for action in run.pending():
            # A code agent's last action hands its answer to the program, not to the model.
            ends = isinstance(outcome, str) and outcome in str(action.args.get("code", ""))
            text = "The program ran this, and ended." if ends else NO_RESULT
            yield ev.Observation(action.step, action.id, text, ends)
        end = run_end(self._history, time.monotonic() - self._began - run.seconds, outcome)
        if end.answer is not None and end.tools_used:
            unsupported = figures.unsupported(end.answer, self._history, self._last.system)
            end = replace(end, unsupported=unsupported)
        yield end

    def _observations(self, news: Sequence[Message], text: str) -> Iterator[ev.Observation]:
        pending = self._history.run.pending()
        results = {message.call_id: message.content for message in news if message.role == "tool"}
        if not results.keys() & {action.id for action in pending} and text:
            parts = re.split(LABEL, text, maxsplit=len(pending))
            results = dict(zip((a.id for a in pending), parts[1:] or parts, strict=False))
        seconds = round(time.monotonic() - self._replied, 3)
        for action in pending:
            result = results.get(action.id, NO_RESULT).strip().removesuffix("\nThought:")
            failed = action.id not in results or re.match(r"(?i)(call id.*\n)?\w*error\b", result)
            yield ev.Observation(action.step, action.id, result, not failed, seconds)


def _shared(old: Sequence[Message], new: Sequence[Message]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _added(old: Sequence[Message], new: Sequence[Message]) -> Sequence[Message]:
    """What the program has put after the model's last reply."""
    added = new[_shared(old, new) :]
    replied = max((at + 1 for at, m in enumerate(added) if m.role == "assistant"), default=0)
    grown = old and len(old) == len(new) and new[-1].content.startswith(old[-1].content)
    if added and (grown or replied == len(added)):  # the reply and its result share a message
        labels = list(re.finditer(LABEL, added[-1].content))
        return [Message("user", added[-1].content[label.start() :]) for label in labels[-1:]]
    return added[replied:]
