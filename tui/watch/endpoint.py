"""The loopback server that a watched program takes for OpenAI, with each of its two APIs."""

import asyncio
import contextlib
import json
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from starlette import requests
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent import keys
from agent.backends.base import Call, Message, Request, Transient
from agent.backends.wire.http import Json, obj, objects, string
from agent.events import Usage
from agent.support.files import InputError
from tui.web.completions import SYSTEM, Completion, Turn, api, body_of, failure, turn_of, turns_in
from tui.web.server import Address, Server, new_token

# The backends have no place for these, or take them from mini-agent's own settings.
NOT_PASSED_ON = r"temperature|top_p|max_\w*tokens|n|tool_choice|response_format|text"
WRONG_KEY = "Wrong API key. Under mini-agent, let the SDK take its key from OPENAI_API_KEY."
MODEL = {"id": "mini-agent", "object": "model", "created": 0, "owned_by": "mini-agent"}
UNKNOWN = "mini-agent passes on only /chat/completions and /responses."


class Said(NamedTuple):
    text: str
    calls: tuple[Call, ...]
    usage: Usage
    cut_off: bool  # by the limit on tokens


@dataclass
class Exchange:
    request: Request
    ignored: tuple[str, ...]  # parameters of the request
    reply: asyncio.Future[Said | Exception] = field(default_factory=asyncio.Future)

    def settle(self, reply: Said | Exception) -> None:
        if not self.reply.done():
            self.reply.set_result(reply)


def ignored_in(body: Json) -> tuple[str, ...]:
    given = (name for name, value in body.items() if value not in (None, "auto"))
    return tuple(name for name in given if re.fullmatch(NOT_PASSED_ON, name))


def _tool_of(spec: Json) -> Json:
    if not string(spec.get("name")):
        raise InputError("Each tool must be a function with a name.")
    parameters = obj(spec.get("parameters")) or {"type": "object", "properties": {}}
    return {
        "name": spec["name"],
        "description": string(spec.get("description")),
        "parameters": parameters,
    }


def _request_of(turns: list[Turn], tools: list[Json], stop: Any = None) -> Request:
    lead = next((at for at, (role, _) in enumerate(turns) if role not in SYSTEM), len(turns))
    lead = min(lead, len(turns) - 1)  # a system prompt alone is the task
    stops = stop if isinstance(stop, list) else [stop]
    return Request(
        "\n\n".join(message.content for _, message in turns[:lead]),
        tuple(message for _, message in turns[lead:]),
        tuple(map(_tool_of, tools)),
        tuple(filter(None, map(string, stops))),
    )


class Chat:
    path = "/chat/completions"

    def read(self, body: Json) -> Request:
        tools = [obj(tool.get("function")) for tool in objects(body.get("tools"))]
        return _request_of(turns_in(body), tools, body.get("stop"))

    def write(self, body: Json, request: Request, said: Said) -> Json | str:
        """The reply as one object, or as the text of a stream."""
        message: Json = {"role": "assistant", "content": said.text or (None if said.calls else "")}
        for index, call in enumerate(said.calls):
            function = {"name": call.name, "arguments": call.arguments}
            written = {"index": index, "id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(written)
        finish = "length" if said.cut_off else "tool_calls" if said.calls else "stop"
        outcome = finish, said.usage.input_tokens, said.usage.output_tokens
        completion = Completion(body)
        if body.get("stream"):
            return completion.chunk(message) + completion.ending(*outcome)
        return completion.whole(message, *outcome)


class Responses:
    path = "/responses"

    def __init__(self) -> None:
        self._stored: dict[str, tuple[Message, ...]] = {}  # by id, for `previous_response_id`

    def read(self, body: Json) -> Request:
        system = string(body.get("instructions"))
        turns = [turn_of({"role": "system", "content": system})] * bool(system)
        if previous := string(body.get("previous_response_id")):
            if previous not in self._stored:
                raise InputError("That previous_response_id is not one of this run.")
            turns += [(message.role, message) for message in self._stored[previous]]
        given = body.get("input")
        for item in [{"role": "user", "content": given}] if string(given) else objects(given):
            kind, id = item.get("type", "message"), string(item.get("call_id"))
            if kind == "message":
                turns.append(turn_of(item))
            elif kind == "function_call_output":
                result = {"role": "tool", "content": item.get("output"), "tool_call_id": id}
                turns.append(turn_of(result))
            elif kind == "function_call":
                same_reply = turns and turns[-1][0] == "assistant"
                said = turns.pop()[1] if same_reply else Message("assistant", "")
                call = Call(id, string(item.get("name")), string(item.get("arguments")) or "{}")
                turns.append(("assistant", replace(said, calls=(*said.calls, call))))
        if not turns:
            raise InputError("The request needs an input: a text, or a list of messages.")
        return _request_of(turns, objects(body.get("tools")))

    def write(self, body: Json, request: Request, said: Said) -> Json | str:
        id = os.urandom(12).hex()
        reply = Message("assistant", said.text, said.calls)
        self._stored[f"resp_{id}"] = (*request.messages, reply)
        part = {"type": "output_text", "text": said.text, "annotations": []}
        message = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": [part]}
        output: list[Json] = [message] if said.text or not said.calls else []
        for call in said.calls:
            ids = {"id": f"fc_{call.id}", "call_id": call.id}
            output.append({"type": "function_call", **vars(call), **ids})
        usage = said.usage
        whole = {
            "id": f"resp_{id}",
            "object": "response",
            "created_at": int(time.time()),
            "model": string(body.get("model")),
            "status": "incomplete" if said.cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if said.cut_off else None,
            "output": [item | {"status": "completed"} for item in output],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": body.get("tools") or [],
            "usage": {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {"cached_tokens": usage.cached_tokens},
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            },
        }
        return "".join(_stream(whole)) if body.get("stream") else whole


def _stream(whole: Json) -> Iterator[str]:
    for number, (kind, fields) in enumerate(_events(whole)):
        event = {"type": f"response.{kind}", "sequence_number": number, **fields}
        yield f"event: response.{kind}\ndata: {json.dumps(event)}\n\n"


def _events(whole: Json) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            (part,), at = item["content"], at | {"content_index": 0}
            yield "output_item.added", at | {"item": item | {"content": []}}
            yield "content_part.added", at | {"part": part | {"text": ""}}
            yield "output_text.delta", at | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", at | {"text": part["text"], "logprobs": []}
            yield "content_part.done", at | {"part": part}
        else:
            yield "output_item.added", at | {"item": item | {"arguments": ""}}
            yield "function_call_arguments.delta", at | {"delta": item["arguments"]}
            call = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.done", at | call
        yield "output_item.done", at | {"item": item}
    yield whole["status"], {"response": whole}


@contextlib.asynccontextmanager
async def endpoint(take: Callable[[Exchange], None]) -> AsyncIterator[dict[str, str]]:
    """Serve for as long as the block lasts. It gets the environment for the program."""
    address, token = Address("127.0.0.1", "0"), new_token(32)
    keys.remember(token)
    routes = [_route(Chat(), take), _route(Responses(), take)]
    routes.append(Route("/models", JSONResponse({"object": "list", "data": [MODEL]})))
    routes.append(Route("/{rest:path}", failure(404, UNKNOWN)))
    server = Server(address, {}, api(token, routes, WRONG_KEY))
    url = address.link("v1").removesuffix("/")
    direct = ",".join(filter(None, (os.environ.get("no_proxy"), os.environ.get("NO_PROXY"))))
    server.start()
    async with contextlib.aclosing(server):
        yield keys.child_environment() | {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), url),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},127.0.0.1".lstrip(",")),
            "OPENAI_API_KEY": token,
            "PYTHONUNBUFFERED": "1",
            "PYTHONIOENCODING": "utf-8",
        }


def _route(kind: Chat | Responses, take: Callable[[Exchange], None]) -> Route:
    async def post(request: requests.Request) -> Response:
        body = await body_of(request)
        take(exchange := Exchange(kind.read(body), ignored_in(body)))
        if isinstance(said := await exchange.reply, Exception):
            response = failure(503 if isinstance(said, Transient) else 400, str(said))
            response.headers["x-should-retry"] = str(isinstance(said, Transient)).lower()
            return response
        if isinstance(written := kind.write(body, exchange.request, said), str):
            return Response(written, media_type="text/event-stream")
        return JSONResponse(written)

    return Route(kind.path, post, methods=["POST"])
