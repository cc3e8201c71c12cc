"""One request of a watched program, and its reply, whichever API the program speaks."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent.backends.base import Call, Message, Request
from agent.backends.wire.http import Json, obj, objects, string
from agent.events import Usage
from agent.files import InputError
from agent.text import encodable

# The backends have no place for these, or take them from mini-agent's own settings.
NOT_PASSED_ON = r"temperature|top_p|max_\w*tokens|n|tool_choice|response_format|text"
SYSTEM = ("system", "developer")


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


def text_of(content: Any) -> str:
    parts = (string(part.get("text")) for part in objects(content))
    return encodable(string(content) or "\n".join(filter(None, parts)))


def images_of(content: Any) -> tuple[str, ...]:
    urls = (part.get("image_url") for part in objects(content) if "image_url" in part)
    found = tuple(string(url) or string(obj(url).get("url")) for url in urls)
    if not all(url.startswith("data:image/") for url in found):
        raise InputError("Send an image as a data: URL. Nothing is fetched for the program.")
    return found


def tool_of(spec: Json) -> Json:
    if not string(spec.get("name")):
        raise InputError("Each tool must be a function with a name.")
    parameters = obj(spec.get("parameters")) or {"type": "object", "properties": {}}
    return {
        "name": spec["name"],
        "description": string(spec.get("description")),
        "parameters": parameters,
    }


def request_of(turns: list[tuple[str, Message]], tools: list[Json], stop: Any = None) -> Request:
    """`turns` has each message with the role that the program gave it."""
    if not turns:
        raise InputError('The request needs a list of messages: [{"role": …, "content": …}].')
    lead = next((at for at, (role, _) in enumerate(turns) if role not in SYSTEM), len(turns))
    lead = min(lead, len(turns) - 1)  # a system prompt alone is the task
    stops = stop if isinstance(stop, list) else [stop]
    return Request(
        "\n\n".join(message.content for _, message in turns[:lead]),
        tuple(message for _, message in turns[lead:]),
        tuple(map(tool_of, tools)),
        tuple(filter(None, map(string, stops))),
    )


def turn_of(item: Json, calls: tuple[Call, ...] = (), call_id: str = "") -> tuple[str, Message]:
    role, content = string(item.get("role")), item.get("content")
    if role not in (*SYSTEM, "user", "assistant", "tool"):
        raise InputError(f"A message's role must be system, user, assistant or tool, not {role!r}.")
    if not isinstance(content, str | list | None):
        raise InputError(f"A message's content must be text, not {type(content).__name__}.")
    own: Any = "user" if role in SYSTEM else role
    return role, Message(own, text_of(content), calls, call_id=call_id, images=images_of(content))
