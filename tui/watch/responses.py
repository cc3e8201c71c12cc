"""OpenAI's Responses API, from the server's side."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from agent.backends.base import Call, Message, Request
from agent.backends.wire.http import Json, objects, string
from agent.files import InputError
from tui.watch.exchange import Said, request_of, turn_of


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
                turns.append(turn_of({"role": "tool", "content": item.get("output")}, call_id=id))
            elif kind == "function_call":
                same_reply = turns and turns[-1][0] == "assistant"
                said = turns.pop()[1] if same_reply else Message("assistant", "")
                call = Call(id, string(item.get("name")), string(item.get("arguments")) or "{}")
                turns.append(("assistant", replace(said, calls=(*said.calls, call))))
        return request_of(turns, objects(body.get("tools")))

    def whole(self, body: Json, request: Request, said: Said) -> Json:
        id = os.urandom(12).hex()
        self._stored[f"resp_{id}"] = (
            *request.messages,
            Message("assistant", said.text, said.calls),
        )
        part = {"type": "output_text", "text": said.text, "annotations": []}
        message = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": [part]}
        output: list[Json] = [message] if said.text or not said.calls else []
        for call in said.calls:
            ids = {"id": f"fc_{call.id}", "call_id": call.id}
            output.append({"type": "function_call", **vars(call), **ids})
        usage = said.usage
        return {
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

    def streamed(self, body: Json, whole: Json) -> Iterator[str]:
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
            yield (
                "function_call_arguments.done",
                at | {key: item[key] for key in ("name", "arguments")},
            )
        yield "output_item.done", at | {"item": item}
    yield whole["status"], {"response": whole}
