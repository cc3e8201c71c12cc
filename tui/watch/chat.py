"""OpenAI's Chat Completions, from the server's side."""

import json
import os
import time
from collections.abc import Iterator

from agent.backends.base import Call, Request
from agent.backends.wire.http import Json, obj, objects, string
from tui.watch.exchange import Said, request_of, turn_of


class Chat:
    path = "/chat/completions"

    def read(self, body: Json) -> Request:
        turns = []
        for item in objects(body.get("messages")):
            calls = tuple(map(_call, objects(item.get("tool_calls"))))
            turns.append(turn_of(item, calls, string(item.get("tool_call_id"))))
        tools = [obj(tool.get("function")) for tool in objects(body.get("tools"))]
        return request_of(turns, tools, body.get("stop"))

    def whole(self, body: Json, request: Request, said: Said) -> Json:
        message: Json = {"role": "assistant", "content": said.text or (None if said.calls else "")}
        if said.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in (vars(call).values() for call in said.calls)
            ]
        finish = "length" if said.cut_off else "tool_calls" if said.calls else "stop"
        read, written = said.usage.input_tokens, said.usage.output_tokens
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return {
            "id": f"chatcmpl-{os.urandom(12).hex()}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": string(body.get("model")),
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage | {"total_tokens": read + written},
        }

    def streamed(self, body: Json, whole: Json) -> Iterator[str]:
        (choice,) = whole["choices"]
        delta = choice["message"]
        for index, call in enumerate(delta.get("tool_calls", ())):
            call["index"] = index
        chunks: list[Json] = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        ]
        if obj(body.get("stream_options")).get("include_usage"):
            chunks.append({"choices": [], "usage": whole["usage"]})
        about = whole | {"object": "chat.completion.chunk", "usage": None}
        yield from (f"data: {json.dumps(about | chunk)}\n\n" for chunk in chunks)
        yield "data: [DONE]\n\n"


def _call(call: Json) -> Call:
    function = obj(call.get("function"))
    arguments = string(function.get("arguments")) or "{}"
    return Call(string(call.get("id")), string(function.get("name")), arguments)
