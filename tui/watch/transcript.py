"""Find the task and the tools' results in a watched program's requests.

We see only the requests. A tool's result is what the next request adds after the model's reply.
"""

import re
from collections.abc import Iterator, Sequence

from agent import events as ev
from agent.backends.base import Message, Request
from agent.budget import Stop
from agent.conversation.history import History
from agent.model.blocks import size_of
from agent.model.window import difference
from agent.support.text import count_tokens

LABEL = r"(?im)^\W{0,3}observation(?: \d+)?\W{0,2}:\**\s*"
NO_RESULT = "The program did not send a result of this call to the model."


class Transcript:
    def __init__(self, history: History) -> None:
        self._history, self.last = history, Request("")

    def task_in(self, request: Request) -> tuple[str, bool]:
        """The task, and whether it is the last one again, as its answer was not accepted."""
        run = self._history.run
        if run.end and self._opens_alike(request) and self._has_results(request):
            return run.question, True
        asked = [m.content for m in request.messages if m.role == "user"]
        task = next((t for t in reversed(asked) if not re.match(LABEL, t)), "")
        return re.sub(r"(?i)^(new )?task:\s*", "", task.strip()), False

    def goes_on(self, request: Request) -> bool:
        """Whether the request belongs to the run that is under way."""
        awaited = bool(self._history.run.pending())
        return self._opens_alike(request) or (awaited and self._has_results(request))

    def news(self, request: Request, seconds: float) -> Iterator[ev.Event]:
        """What a request says that the one before did not: results, or a hint."""
        news, run = _added(self.last.messages, request.messages), self._history.run
        text = "\n".join(message.content for message in news)
        if run.pending():
            yield from self._observations(news, text, round(seconds, 3))
        elif text and run.steps:
            yield ev.Hint(len(run.steps) + 1, text, "nudge")

    def prompt(self, step: int, request: Request, window: int | None) -> ev.Prompt:
        last, self.last = self.last, request
        tokens = count_tokens(f"{request.system}{request.tools or ''}") + size_of(request.messages)
        return difference(step, last, request, tokens, window)

    def without_results(self, outcome: str | Stop) -> Iterator[ev.Observation]:
        """For the calls that no request has followed."""
        for action in self._history.run.pending():
            # A code agent's last action hands its answer to the program, not to the model.
            ends = isinstance(outcome, str) and outcome in str(action.args.get("code", ""))
            text = "The program ran this, and ended." if ends else NO_RESULT
            yield ev.Observation(action.step, action.id, text, ends)

    def _opens_alike(self, request: Request) -> bool:
        return any(
            request.messages[0].content.startswith(m.content) for m in self.last.messages[:1]
        )

    def _has_results(self, request: Request) -> bool:
        news = _added(self.last.messages, request.messages)
        text = "\n".join(message.content for message in news)
        return any(m.role == "tool" for m in news) or bool(re.search(LABEL, text[:200]))

    def _observations(
        self, news: Sequence[Message], text: str, seconds: float
    ) -> Iterator[ev.Event]:
        pending = self._history.run.pending()
        results = {message.call_id: message.content for message in news if message.role == "tool"}
        if not results.keys() & {action.id for action in pending} and text:
            parts = re.split(LABEL, text, maxsplit=len(pending))
            results = dict(zip((a.id for a in pending), parts[1:] or parts, strict=False))
        for action in pending:
            result = results.get(action.id, NO_RESULT).strip().removesuffix("\nThought:")
            failed = action.id not in results or re.match(r"(?i)(call id.*\n)?\w*error\b", result)
            yield ev.Observation(action.step, action.id, result, not failed, seconds)


def _added(old: Sequence[Message], new: Sequence[Message]) -> Sequence[Message]:
    """What the program has put after the model's last reply."""
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    added = new[next(differing, len(old)) :]
    replied = max((at + 1 for at, m in enumerate(added) if m.role == "assistant"), default=0)
    grown = old and len(old) == len(new) and new[-1].content.startswith(old[-1].content)
    if added and (grown or replied == len(added)):  # the reply and its result share a message
        labels = list(re.finditer(LABEL, added[-1].content))
        return [Message("user", added[-1].content[label.start() :]) for label in labels[-1:]]
    return added[replied:]
