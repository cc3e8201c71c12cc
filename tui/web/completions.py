"""OpenAI's Chat Completions from the server's side, for `serve` and for `watch`."""

import hmac
import json
import os
import re
import time
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agent.backends.base import Call, Message
from agent.backends.wire.http import Json, obj, objects, string
from agent.calling.arguments import check
from agent.calling.schema import cleaned
from agent.guards.output import Output
from agent.keys import redact
from agent.support.files import InputError
from agent.support.text import encodable
from tui.web.server import json_of

LARGEST_REQUEST = 32 * 2**20  # bytes
MOST_MESSAGES = 10_000
SYSTEM = ("system", "developer")
Turn = tuple[str, Message]  # a message, with the role that the client gave it


def api(key: str, routes: list[Route], wrong_key: str) -> ASGIApp:
    """These routes under /v1, for whoever has the key. Bad input is answered in OpenAI's form."""
    handlers: dict[Any, Any] = {
        HTTPException: lambda request, error: failure(error.status_code, error.detail),
        InputError: lambda request, error: failure(400, str(error)),
    }
    app = Starlette(routes=[Mount("/v1", routes=routes)], exception_handlers=handlers)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "").rpartition(" ")[2]
        known = hmac.compare_digest(given.encode(errors="replace"), key.encode())
        await (app if known else failure(401, wrong_key))(scope, receive, send)

    return guarded


def failure(status: int, message: str) -> Response:
    """The official clients would send a failed request again, and its tools would run twice."""
    return JSONResponse(error_of(status, message), status, {"x-should-retry": "false"})


def error_of(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": redact(message), "type": kind, "param": None, "code": None}}


async def body_of(request: Request) -> Json:
    return obj(await json_of(request, LARGEST_REQUEST))


def turns_in(body: Json) -> list[Turn]:
    messages = body.get("messages")
    if not (isinstance(messages, list) and messages):
        raise InputError('The request needs a list of messages: [{"role": …, "content": …}].')
    if len(messages) > MOST_MESSAGES:
        raise InputError(f"A request may have {MOST_MESSAGES:,} messages. Send fewer.")
    if not all(isinstance(message, dict) for message in messages):
        raise InputError('In messages, a message must be a dict: {"role": "user", "content": …}.')
    return list(map(turn_of, messages))


def turn_of(item: Json) -> Turn:
    role, content = string(item.get("role")), item.get("content")
    if role not in (*SYSTEM, "user", "assistant", "tool"):
        raise InputError(f"A message's role must be system, user, assistant or tool, not {role!r}.")
    if not isinstance(content, str | list | None):
        raise InputError(f"A message's content must be text, not {type(content).__name__}.")
    parts = list(map(obj, content)) if isinstance(content, list) else [{"text": content}]
    if role == "user" and not all(part.keys() & {"text", "image_url"} for part in parts):
        raise InputError("Each part of a message must be text or an image. Leave the others out.")
    text = encodable("\n".join(filter(None, (string(part.get("text")) for part in parts))))
    images = tuple(_image(part["image_url"]) for part in parts if part.get("image_url"))
    calls, id = tuple(map(_call, objects(item.get("tool_calls")))), string(item.get("tool_call_id"))
    own: Any = "user" if role in SYSTEM else role
    return role, Message(own, text, calls, call_id=id, images=images)


def _image(given: Any) -> str:
    url = string(given) or string(obj(given).get("url"))
    if not re.match(r"data:image/[\w.+-]+;base64,", url):
        raise InputError("Send an image as a data: URL. Nothing is fetched for a client.")
    return url


def _call(call: Json) -> Call:
    function = obj(call.get("function"))
    arguments = string(function.get("arguments")) or "{}"
    return Call(string(call.get("id")), string(function.get("name")), arguments)


def shape_in(body: Json) -> Output | None:
    """The guard that holds the answer to a JSON `response_format`."""
    wanted = obj(body.get("response_format"))
    schema = {"type": "object", "additionalProperties": True}
    schema |= cleaned(obj(obj(wanted.get("json_schema")).get("schema")))
    kind = Annotated[dict[str, Any], AfterValidator(partial(check, schema)), WithJsonSchema(schema)]
    return Output(kind) if wanted.get("type") in ("json_object", "json_schema") else None


class Completion:
    """The reply to one request: whole, or as the lines of a stream."""

    def __init__(self, body: Json) -> None:
        id, model = f"chatcmpl-{os.urandom(12).hex()}", string(body.get("model")) or "mini-agent"
        self._about = {"id": id, "created": int(time.time()), "model": model}
        self._wants_usage = obj(body.get("stream_options")).get("include_usage")

    def whole(self, message: Json, finish: str, read: int, written: int) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        usage = _usage(read, written)
        return self._about | {"object": "chat.completion", "choices": [choice], "usage": usage}

    def chunk(self, delta: Json, finish: str | None = None) -> str:
        return self._line(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def ending(self, finish: str, read: int, written: int) -> str:
        usage = self._line(choices=[], usage=_usage(read, written)) if self._wants_usage else ""
        return f"{self.chunk({}, finish)}{usage}data: [DONE]\n\n"

    def _line(self, **fields: Any) -> str:
        chunk = self._about | {"object": "chat.completion.chunk", **fields}
        return f"data: {json.dumps(chunk)}\n\n"


def _usage(read: int, written: int) -> Json:
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
