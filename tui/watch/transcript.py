"""Read a watched program's steps from its requests and from the model's replies to them.

A tool's result is what the next request adds after the model's reply.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from agent import events as ev
from agent.backends.base import Call, Message, Request
from agent.budget import Stop
from agent.conversation.history import History
from agent.conversation.protocol import ParsedReply, ToolCall
from agent.model.blocks import size_of
from agent.model.native import Native
from agent.model.reply import RawReply
from agent.model.window import difference
from agent.react.parsing.loose import parse_loosely, tools_in
from agent.support.text import as_json, count_tokens, json_object
from tui.watch.endpoint import Said

LABEL = r"(?im)^\W{0,3}observation(?: \d+)?\W{0,2}:\**\s*"
NO_RESULT = "The program did not send a result of this call to the model."
ANSWERING = ("final_answer", "final_result")  # the tools by which frameworks take the answer
CODE = r"(?s)<code>(.*?)(?:</code>|\Z)"  # a code agent's action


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
        self.last = request
        tokens = count_tokens(f"{request.system}{request.tools or ''}") + size_of(request.messages)
        return difference(step, self._history, request, tokens, window)

    def without_results(self, outcome: str | Stop) -> Iterator[ev.Observation]:
        """For the calls that no request has followed."""
        for action in self._history.run.pending():
            # A code agent's last action hands its answer to the program, not to the model.
            ends = isinstance(outcome, str) and outcome in str(action.args.get("code", ""))
            text = "The program ran this, and ended." if ends else NO_RESULT
            yield ev.Observation(action.step, action.id, text, ends)

    def _opens_alike(self, request: Request) -> bool:
        before = self.last.messages
        return bool(before) and request.messages[0].content.startswith(before[0].content)

    def _has_results(self, request: Request) -> bool:
        news = _added(self.last.messages, request.messages)
        text = "\n".join(message.content for message in news)
        return any(m.role == "tool" for m in news) or bool(re.search(LABEL, text[:200]))

    def _observations(self, news: Sequence[Message], text: str, took: float) -> Iterator[ev.Event]:
        pending = self._history.run.pending()
        results = {message.call_id: message.content for message in news if message.role == "tool"}
        if not results.keys() & {action.id for action in pending} and text:
            parts = re.split(LABEL, text, maxsplit=len(pending))
            results = dict(zip((a.id for a in pending), parts[1:] or parts, strict=False))
        for action in pending:
            result = results.get(action.id, NO_RESULT).strip().removesuffix("\nThought:")
            failed = action.id not in results or re.match(r"(?i)(call id.*\n)?\w*error\b", result)
            yield ev.Observation(action.step, action.id, result, not failed, took)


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


def read(raw: RawReply, usage: ev.Usage) -> tuple[ev.Reply, Said, ParsedReply]:
    """The reply as it came, as the program gets it, and what it means."""
    request, calls = raw.request, raw.calls
    # Not every backend obeys a stop sequence, so the reply is cut here too.
    stops = (at for stop in request.stop if (at := raw.text.find(stop)) >= 0)
    text = raw.text[: min(stops, default=None)]
    came = ev.Reply(raw.step, text, raw.text[len(text) :], tuple(map(vars, calls)))
    if request.tools and not calls:
        text, calls = _as_native(text, request)
    meant = _meaning(text, calls, request)
    thought = "\n\n".join(filter(None, (raw.reasoning.strip(), meant.thought)))
    said = Said(text, calls, usage, raw.done.finish == "length")
    return came, said, replace(meant, thought=thought)


def _as_native(text: str, request: Request) -> tuple[str, tuple[Call, ...]]:
    """A script or a person writes ReAct as text, where the program may expect native calls."""
    reply = Native().parse(text, (), tools := tools_in(request))
    calls = [(call.tool, call.args) for call in reply.calls]
    if reply.answer is not None and ANSWERING[0] in tools:
        calls = [(ANSWERING[0], {"answer": reply.answer})]
    if calls:
        return reply.thought, tuple(Call("", name, as_json(args)) for name, args in calls)
    return reply.answer or text, ()


def _meaning(text: str, calls: tuple[Call, ...], request: Request) -> ParsedReply:
    """A reply that is neither calls nor an answer is all thought."""
    if calls:
        made = tuple(ToolCall(call.name, _arguments(call), call.id) for call in calls)
        if len(made) == 1 and made[0].tool in ANSWERING:
            values = list(made[0].args.values())
            answer = str(values[0]) if len(values) == 1 else as_json(made[0].args)
            return ParsedReply(text.strip(), answer=answer)
        return ParsedReply(text.strip(), made)
    if "<code>" in request.system and (code := re.search(CODE, text)):
        thought = text[: code.start()].strip().removeprefix("Thought:").strip()
        return ParsedReply(thought, (ToolCall("code", {"code": code[1].strip()}),))
    reply = parse_loosely(text)
    return replace(reply, thought=text.strip(), repair=None) if reply.repair else reply


def _arguments(call: Call) -> dict[str, Any]:
    args = json_object(call.arguments or "{}")
    return {"input": call.arguments} if args is None else args
