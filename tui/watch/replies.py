"""Work out what a model's reply to a watched program means."""

import contextlib
import json
import re
from dataclasses import replace
from typing import Any

from agent.backends.base import Call, Request
from agent.conversation.protocol import ParsedReply, ToolCall
from agent.events import Reply, Usage
from agent.model.native import Native
from agent.model.reply import RawReply
from agent.react.parsing.loose import StandIn, parse_loosely
from agent.support.text import as_json
from agent.tool import ToolRegistry
from tui.watch.apis import Said

ANSWERING = ("final_answer", "final_result")  # the tools by which frameworks take the answer
CODE = r"(?s)<code>(.*?)(?:</code>|\Z)"  # a code agent's action


def read(raw: RawReply, usage: Usage) -> tuple[Reply, Said, ParsedReply]:
    """The reply as it came, as the program gets it, and what it means."""
    request, calls = raw.request, raw.calls
    # Not every backend obeys a stop sequence, so the reply is cut here too.
    stops = (at for stop in request.stop if (at := raw.text.find(stop)) >= 0)
    text = raw.text[: min(stops, default=None)]
    came = Reply(raw.step, text, raw.text[len(text) :], tuple(map(vars, calls)))
    if request.tools and not calls:
        text, calls = _as_native(text, request)
    meant = _meaning(text, calls, request)
    thought = "\n\n".join(filter(None, (raw.reasoning.strip(), meant.thought)))
    said = Said(text, calls, usage, raw.done.finish == "length")
    return came, said, replace(meant, thought=thought)


def _as_native(text: str, request: Request) -> tuple[str, tuple[Call, ...]]:
    """A script or a person writes ReAct as text, where the program may expect native calls."""
    tools = ToolRegistry()
    for spec in request.tools:
        with contextlib.suppress(ValueError):  # a name that no reply could call
            tools.add(StandIn(spec["name"], spec["parameters"]))
    reply = Native().parse(text, (), tools)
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
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(args := json.loads(call.arguments or "{}"), dict):
            return args
    return {"input": call.arguments}
