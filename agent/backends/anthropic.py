"""Anthropic's Messages API, with prompt caching, and thinking blocks returned while they hold."""

import json
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from agent.backends.base import BackendError, Call, Done, Message, Piece, Reasoning, Request, Tokens
from agent.backends.catalogue import HOSTED_DEFAULTS
from agent.backends.wire import discover, http, portable
from agent.backends.wire.failures import Rejected, refusal
from agent.backends.wire.http import Json, count, obj, string
from agent.backends.wire.remote import Reader, Remote
from agent.support.text import digest, json_object


class Anthropic(Remote):
    name = sdk = "anthropic"
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    default_model, default_url = HOSTED_DEFAULTS[name], "https://api.anthropic.com/v1"
    path = "/messages"
    optional = ("temperature", "thinking", "cache_control", "stop_sequences")
    stale = r"signature|different conversation|thinking.{0,30} block"
    _most_tokens = 0

    async def models(self) -> list[str]:
        listing = http.objects((await self._get("models?limit=1000")).get("data"))
        current = [model for model in listing if model.get("lifecycle") != "retired"]
        return discover.chat_models({"data": current})

    async def _look(self) -> discover.Facts:
        facts = await super()._look()
        try:
            model = await self._get(f"models/{quote(self.model, safe='')}")
        except BackendError:  # if it matters, the request itself will fail, and be retried
            return facts
        self._most_tokens = count(model.get("max_tokens"))
        types = obj(obj(obj(model.get("capabilities")).get("thinking")).get("types"))
        if obj(types.get("adaptive")).get("supported") is False:
            self._refused.add("thinking")
        return replace(facts, window=count(model.get("max_input_tokens")) or facts.window)

    def _write(self, request: Request) -> tuple[Json, "_Reader"]:
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in map(portable.tool, request.tools)
        ]
        # A thinking block is bound to all that came before it, so that is a part of its owner.
        before = digest(json.dumps([self._owner, request.system, tools]))
        messages: list[Json] = []
        for message in portable.joined(request.messages):
            blocks = portable.own_items(before, message) or _blocks(message)
            before = digest(before + json.dumps(blocks, sort_keys=True))
            role = "assistant" if message.role == "assistant" else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += blocks
        longest = self._longest(request)
        body = {
            "system": request.system or None,
            "messages": messages,
            "tools": tools or None,
            "stop_sequences": [stop for stop in request.stop if stop.strip()] or None,
            "thinking": {"type": "adaptive", "display": "summarized"},
            "cache_control": {"type": "ephemeral"},
            "max_tokens": min(longest, self._most_tokens or longest),
        }
        return body, _Reader(before)


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": portable.call_id(message.call_id)}
        return [result | {"content": message.content, "is_error": not message.ok}]
    said = [{"type": "text", "text": message.content}] if message.content.strip() else []
    return [*map(_image, message.images), *said, *map(_tool_use, message.calls)]


def _image(url: str) -> Json:
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _tool_use(call: Call) -> Json:
    args = json_object(call.arguments) or {}
    return {"type": "tool_use", "id": portable.call_id(call.id), "name": call.name, "input": args}


class _Reader(Reader):
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}
        self._stop: Json = {}

    def feed(self, event: Json) -> Iterator[Piece]:
        index, delta = count(event.get("index")), obj(event.get("delta"))
        self.idle = event.get("type") in ("message_start", None)
        match event.get("type"):
            case "content_block_start":
                block = obj(event.get("content_block"))
                if block.get("type") == "thinking" and self._joined("thinking"):
                    yield Reasoning("\n\n")
                self._blocks[index] = block
                # A long argument comes only once it is whole, and hidden thinking never comes.
                self.holding = block.get("type") != "text"
                if text := string(block.get("text")):
                    yield text
            case "content_block_delta" if index in self._blocks:
                for field in ("text", "thinking", "signature", "partial_json"):
                    if more := string(delta.get(field)):
                        self._blocks[index][field] = string(self._blocks[index].get(field)) + more
                        if field in ("text", "thinking"):
                            yield more if field == "text" else Reasoning(more)
            case "message_start" | "message_delta":  # the counts are running totals
                usage = obj(event.get("usage") or obj(event.get("message")).get("usage"))
                self._usage |= {name: value for name, value in usage.items() if count(value)}
                if delta.get("stop_reason"):
                    self.ended, self._stop = True, delta

    def _joined(self, field: str) -> str:
        return "".join(string(block.get(field)) for block in self._blocks.values())

    def done(self) -> Done:
        reason, details = self._stop["stop_reason"], obj(self._stop.get("stop_details"))
        if details.get("category") == "reasoning_extraction":
            raise refusal("it will not write out its reasoning", "use --protocol native")
        if reason == "refusal":
            raise refusal(str(details.get("explanation") or details.get("category") or "no reason"))
        if reason in ("pause_turn", "schema_enforcement_failed"):
            raise Rejected(200, {"message": f"it ended with {reason}", "type": "api_error"})
        calls: list[Call] = []
        blocks: list[Json] = []
        for block in self._blocks.values():
            if block.get("type") == "tool_use":
                args = portable.arguments(block.get("partial_json") or block.get("input"))
                calls.append(Call(string(block.get("id")), string(block.get("name")), args))
                blocks.append(_tool_use(calls[-1]))
            elif block.get("type") != "text" or string(block.get("text")).strip():
                blocks.append(block)
        cut = reason in ("max_tokens", "model_context_window_exceeded")
        if cut or (calls and reason != "tool_use"):
            return Done("length", tuple(calls), self._tokens())
        thought = any("thinking" in string(block.get("type")) for block in blocks)
        text = self._joined("text")
        state = portable.state(self._owner, text, calls, blocks) if thought else None
        stopped = reason == "stop_sequence"
        return Done("stop" if stopped else "end", tuple(calls), self._tokens(), state=state)

    def _tokens(self) -> Tokens | None:
        names = ("input", "cache_read_input", "cache_creation_input", "output")
        fresh, cached, written, output = (self._usage.get(f"{name}_tokens", 0) for name in names)
        total = fresh + cached + written
        return Tokens(total, output, cached, written) if total else None
