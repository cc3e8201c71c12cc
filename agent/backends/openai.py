"""OpenAI's Responses API. Nothing is stored there, so reasoning comes back with each request."""

from collections.abc import Iterator
from typing import Any

from agent.backends.base import Call, Done, Message, Piece, Reasoning, Request
from agent.backends.catalogue import HOSTED_DEFAULTS
from agent.backends.wire import portable
from agent.backends.wire.failures import Rejected, refusal
from agent.backends.wire.http import Json, obj, objects, string
from agent.backends.wire.remote import Reader, Remote, tokens


class OpenAI(Remote):
    name = sdk = "openai"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    default_model, default_url = HOSTED_DEFAULTS[name], "https://api.openai.com/v1"
    path = "/responses"
    optional = ("temperature", "reasoning")
    caps = ("max_output_tokens",)
    not_found = "use --backend local if it has only Chat Completions, or else check the base URL"
    stale = r"encrypted.content|of type 'reasoning'|'reasoning' item|item with id"

    async def models(self) -> list[str]:
        return sorted(await super().models(), reverse=True)  # the newest first, by and large

    def _write(self, request: Request) -> tuple[Json, "_Reader"]:
        tools = [{"type": "function", **portable.tool(t), "strict": False} for t in request.tools]
        body = {
            "instructions": request.system or None,
            "input": [item for m in portable.joined(request.messages) for item in self._items(m)],
            "tools": tools or None,
            "tool_choice": "none" if tools and request.no_calls else None,
            "reasoning": {"summary": "auto"},
            **self._cap(request),
            "store": False,
        }
        return body, _Reader(self._owner)

    def _items(self, message: Message) -> list[Json]:
        if message.role == "tool":
            id = portable.call_id(message.call_id)
            return [{"type": "function_call_output", "call_id": id, "output": message.content}]
        if own := portable.own_items(self._owner, message):
            return own
        said: Json = {"type": "message", "role": message.role, "content": message.content}
        if message.images:
            images = ({"type": "input_image", "image_url": url} for url in message.images)
            said["content"] = [{"type": "input_text", "text": message.content}, *images]
        return ([said] if message.content else []) + [
            {"type": "function_call", "call_id": portable.call_id(call.id)}
            | {"name": call.name, "arguments": call.arguments}
            for call in message.calls
        ]


class _Reader(Reader):
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._text: list[str] = []
        self._items: list[Json] = []
        self._response: Json = {}
        self._reasoned = self._incomplete = False

    def feed(self, event: Json) -> Iterator[Piece]:
        self.idle = event.get("type") in ("response.created", "response.in_progress", None)
        if event.get("type") == "response.output_item.added":
            self.holding = not _is_message(event.get("item"))  # a model may reason in silence
        match event.get("type"):
            case "response.output_text.delta":
                self._text.append(string(event.get("delta")))
                yield self._text[-1]
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._reasoned = True
                yield Reasoning(string(event.get("delta")))
            case "response.reasoning_summary_part.added" if self._reasoned:
                yield Reasoning("\n\n")
            case "response.output_item.added" if self._text and _is_message(event.get("item")):
                self._text.append("\n\n")
                yield "\n\n"
            case "response.output_item.done":  # the copy in `added` may be partial
                self._items.append(obj(event.get("item")))
            case "response.completed" | "response.incomplete" as kind:
                self.ended, self._response = True, obj(event.get("response"))
                self._incomplete = kind == "response.incomplete"
            case "response.failed":
                raise Rejected(200, obj(event.get("response")).get("error") or "server error")
            case "error":
                raise Rejected(200, event)

    def done(self) -> Done:
        items = self._items or objects(self._response.get("output"))
        for part in (part for item in items for part in objects(item.get("content"))):
            if part.get("type") == "refusal":
                raise refusal(string(part.get("refusal")))
        if obj(self._response.get("incomplete_details")).get("reason") == "content_filter":
            raise refusal("the content filter")
        used = tokens(obj(self._response.get("usage")), "input_tokens", "output_tokens")
        calls = tuple(
            Call(string(i.get("call_id")), string(i.get("name")), string(i.get("arguments")))
            for i in items
            if i.get("type") == "function_call"
        )
        if self._incomplete or any(item.get("status") == "incomplete" for item in items):
            return Done("length", calls, used)
        # Without its encrypted content a reasoning item points at something that was not stored.
        whole = all(i.get("encrypted_content") for i in items if i.get("type") == "reasoning")
        whole = whole and all(call.id == portable.call_id(call.id) for call in calls)
        state = portable.state(self._owner, "".join(self._text), calls, items) if whole else None
        return Done("end", calls, used, state=state)


def _is_message(item: Any) -> bool:
    return obj(item).get("type") == "message"
