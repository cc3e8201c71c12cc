"""Loopback stand-ins for the providers. They reject what the real APIs are known to reject."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from jsonschema import Draft202012Validator as Draft

from agent import tool
from agent.backends import Anthropic, Chat, OpenAI

KEY = "sk-test-0123456789abcdef"


@dataclass
class Say:
    """A reply, which each provider puts in its own form."""

    text: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments) or (name, arguments, id)
    thinking: str = ""
    finish: str = "end"  # or length, refusal
    fault: str = ""  # half-way through: torn, closed, stall, error
    usage: tuple | None = None  # all input, output, cached, cache-written

    def each_call(self, prefix):
        for at, (name, args, *id) in enumerate(self.calls):
            text = args if isinstance(args, str) else json.dumps(args)
            yield (id[0] if id else f"{prefix}_{at}"), name, text


@dataclass
class Raw:
    """A response as it is. A list is sent as server-sent events; None never answers."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Invalid(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Invalid(message)


def bits(text):
    return re.findall(r"(?s).{1,7}", text)


def tokens_in(value):
    """A tokenizer of sorts: a token is a word's first six letters, or any other character."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return 1 + sum(map(tokens_in, items))
    return len(re.findall(r" ?[A-Za-z][a-z]{0,5}|[^ ]", str(value or "")))


def check_tool(name, schema):
    need(re.fullmatch(r"[\w-]{1,64}", name), "Invalid tool name")
    need(schema.get("type") == "object" and "properties" in schema, "Invalid schema: no object")
    need(not schema.keys() & {"anyOf", "oneOf", "allOf"}, "Invalid schema: a union at the root")
    need('"x-' not in json.dumps(schema), "Invalid schema: a nonstandard keyword")
    legal = all(re.fullmatch(r"[\w.-]{1,64}", key, re.ASCII) for key in schema["properties"])
    need(legal, "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")
    need(
        Draft(Draft.META_SCHEMA).is_valid(schema), "The schema must match JSON Schema draft 2020-12"
    )
    arrays = [p for p in schema["properties"].values() if p.get("type") == "array"]
    need(all("items" in array for array in arrays), "Invalid schema: array schema missing items")


class Provider:
    """Answers each valid request with the next of `replies`, or with `replies[0](body)`."""

    path = model = ""

    def __init__(self, *replies, pages=None, refuses=(), key=KEY):
        self.replies, self.pages, self.refuses, self.key = list(replies), pages or {}, refuses, key
        self.requests, self.headers, self.rejections, self.asked = [], [], [], []
        self.connections, self.closing = 0, threading.Event()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.provider, self.http.block_on_close = self, False
        self.http.handle_error = lambda *_: None  # a client that hangs up
        self.url = f"http://127.0.0.1:{self.http.server_port}/v1"
        threading.Thread(target=self.http.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def error(self, status, message, kind="invalid_request_error", headers=None, **fields):
        body = {"type": "error", "error": {"message": message, "type": kind, **fields}}
        return Raw(status, body, headers or {})

    def answer(self, path, headers, body):
        self.headers.append(headers)
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            given = headers.get("authorization", "")[7:]
            return self.error(401, f"Incorrect API key provided: {given}", "authentication_error")
        if path != self.path:
            self.asked.append(path)
            page = self.page(path.partition("?")[0])
            return page if isinstance(page, Raw) else Raw(200, page)
        self.requests.append(body)
        if body["model"] != self.model:
            return self.no_model(body["model"])
        try:
            need(headers["content-type"] == "application/json", "Invalid content type")
            need(None not in body.values(), "Invalid type: null")
            for name in self.refuses:
                need(name not in body, f"Unsupported parameter: '{name}' is not supported.")
            self.check(body)
        except Invalid as error:
            self.rejections.append(str(error))
            return self.error(400, str(error))
        reply = self.replies[0](body) if callable(self.replies[0]) else self.replies.pop(0)
        if isinstance(reply, Raw):
            return reply
        say = Say(reply) if isinstance(reply, str) else reply
        usage = say.usage or (self.count(body), tokens_in(say.text) + 1, 0, 0)
        events = list(self.events(say, body, f"r{len(self.requests)}", *usage))
        if say.fault:  # everything but the end, so that a call in it looks whole
            events = [*events[: -self.ending], self.failure if say.fault == "error" else say.fault]
        return Raw(200, events)

    def page(self, path):
        listing = {"data": [{"id": self.model}, {"id": "text-embedding-3-small"}]}
        missing = self.pages.get("*", Raw(404, "404 page not found"))
        own = {} if "*" in self.pages else {"/v1/models": listing}
        return (own | self.pages).get(path, missing)

    def no_model(self, name):
        return self.error(404, f"The model `{name}` does not exist.", code="model_not_found")

    def count(self, body):
        prompt = [body.get(key) for key in ("system", "instructions", "messages", "input", "tools")]
        return tokens_in(prompt)


class ChatServer(Provider):
    path, model, ending = "/v1/chat/completions", "small", 3
    failure = {"error": {"message": "The server had an error.", "type": "server_error"}}

    def backend(self, model=None, **options):
        return Chat(self.model if model is None else model, self.url, **{"api_key": KEY} | options)

    def check(self, body):
        need(len(body.get("stop", ())) <= 4, "Too many sequences")
        need(body.get("tools") != [], "[] is too short")
        for spec in body.get("tools", ()):
            check_tool(spec["function"]["name"], spec["function"]["parameters"])
        waiting, last = [], "system"
        for message in body["messages"]:
            role = message["role"]
            need(role != last or role in ("tool", "system"), "Conversation roles must alternate")
            need(role != "assistant" or last != "system", "The first message must be the user's")
            if role == "tool":
                need(waiting and waiting.pop(0) == message["tool_call_id"], "A result for no call")
            else:
                need(not waiting, "Each call must be followed by its result")
            for call in message.get("tool_calls", ()):
                need(0 < len(call["id"]) <= 40, "Invalid id: string too long")
                need(isinstance(json.loads(call["function"]["arguments"]), dict), "Invalid call")
                waiting.append(call["id"])
            last = role
        need(not waiting and last != "assistant", "The last message must be a user's or a result")

    def events(self, say, body, id, total, output, cached, written):
        text = say.text
        for stop in body.get("stop", ()):
            text = text.partition(stop)[0]
        yield chunk(role="assistant", content=None)
        yield from (chunk(reasoning_content=bit) for bit in bits(say.thinking))
        yield from (chunk(content=bit) for bit in bits(text))
        for index, (call, name, args) in enumerate(say.each_call(f"call_{id}")):
            yield chunk(tool_calls=[{"index": index, "id": call, "function": {"name": name}}])
            for bit in bits(args):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": bit}}])
        ends = {"length": "length", "refusal": "content_filter"}
        yield chunk(ends.get(say.finish, "tool_calls" if say.calls else "stop"))
        details = {"cached_tokens": cached, "cache_write_tokens": written}
        usage = {"prompt_tokens": total, "completion_tokens": output}
        asked = body.get("stream_options", {}).get("include_usage")
        yield {
            "choices": [],
            "usage": usage | {"prompt_tokens_details": details} if asked else None,
        }
        yield "[DONE]"


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


class OpenAIServer(Provider):
    path, model, ending = "/v1/responses", "gpt-6-luna", 1
    failure = {"type": "response.failed", "response": {"error": {"code": "server_error"}}}

    def __init__(self, *replies, **options):
        super().__init__(*replies, **options)
        self.follows = {}  # each reasoning item's id: the id of the item after it

    def backend(self, model=None, **options):
        return OpenAI(model or self.model, base_url=self.url, **{"api_key": KEY} | options)

    def check(self, body):
        need(body["store"] is False, "This test server stores nothing")
        for name in ("stop", "max_tokens", "messages", "n"):
            need(name not in body, f"Unknown parameter: '{name}'.")
        need(body.get("max_output_tokens", 16) >= 16, "Integer below minimum value")
        for spec in body.get("tools", ()):
            check_tool(spec["name"], spec["parameters"])
            need(spec["strict"] is False, "Invalid schema: 'additionalProperties' must be false")
        items = body["input"]
        for item, after in zip(items, [*items[1:], {}], strict=True):
            need(None not in item.values() and "async_" not in item, "Unknown parameter in an item")
            need("type" in item, "Cannot determine type of 'item'")
            if item.get("type") == "reasoning":
                ours = item.get("encrypted_content") == self.seal(item["id"])
                need(ours, "The encrypted content could not be verified.")
                together = after.get("id") == self.follows[item["id"]]
                need(together, "Item of type 'reasoning' was provided without its following item.")
            elif after.get("id") in self.follows.values():
                raise Invalid("Item was provided without its required 'reasoning' item.")
            need(len(item.get("call_id", "")) <= 64, "Invalid call_id: string too long")
        calls, outputs = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        need(calls == outputs and len(set(calls)) == len(calls), "No output found for a call")

    def seal(self, id):
        return f"sealed:{self.url}:{id}"

    def events(self, say, body, id, total, output, cached, written):
        items = []
        if say.thinking:
            item = {"type": "reasoning", "id": f"rs_{id}", "summary": []}
            yield {"type": "response.output_item.added", "item": item | {"encrypted_content": "se"}}
            for bit in bits(say.thinking) if body.get("reasoning", {}).get("summary") else ():
                yield {"type": "response.reasoning_summary_text.delta", "delta": bit}
            items.append(item | {"encrypted_content": self.seal(item["id"])})
        if say.text or say.finish == "refusal":
            part = {"type": "output_text", "text": say.text, "annotations": []}
            part = {"type": "refusal", "refusal": "No."} if say.finish == "refusal" else part
            item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": [part]}
            yield {"type": "response.output_item.added", "item": item | {"content": []}}
            yield from ({"type": "response.output_text.delta", "delta": b} for b in bits(say.text))
            items.append(item | {"phase": "commentary" if say.calls else "final_answer"})
        for call, name, args in say.each_call(f"call_{id}"):
            item = {"type": "function_call", "id": f"fc_{call}", "call_id": call, "async": False}
            items.append(item | {"name": name, "arguments": args})
        if say.thinking and items[1:]:
            self.follows[items[0]["id"]] = items[1]["id"]
        yield from ({"type": "response.output_item.done", "item": item} for item in items)
        details = {"cached_tokens": cached, "cache_write_tokens": written}
        usage = {"input_tokens": total, "output_tokens": output, "input_tokens_details": details}
        cut = {"reason": "max_output_tokens"} if say.finish == "length" else None
        response = {"output": items, "usage": usage, "incomplete_details": cut}
        yield {"type": "response.incomplete" if cut else "response.completed", "response": response}


class AnthropicServer(Provider):
    path, model, ending = "/v1/messages", "claude-haiku-5-5", 2
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def backend(self, model=None, **options):
        return Anthropic(model or self.model, base_url=self.url, **{"api_key": KEY} | options)

    def no_model(self, name):
        return self.error(404, f"model: {name}", "not_found_error")

    def check(self, body):
        need(body["max_tokens"] > 0, "max_tokens: required")
        for name in ("temperature", "top_p", "stop"):
            need(name not in body, f"{name}: Extra inputs are not permitted")
        need(all(s.strip() for s in body.get("stop_sequences", ())), "A blank sequence")
        for spec in body.get("tools", ()):
            check_tool(spec["name"], spec["input_schema"])
        messages, waiting = body["messages"], []
        need(messages[0]["role"] == messages[-1]["role"] == "user", "Prefill is not supported")
        for at, message in enumerate(messages):
            blocks = message["content"]
            need(blocks, "All messages must have non-empty content")
            results = [block.get("tool_use_id") for block in blocks if "tool_use_id" in block]
            first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            need(results == first == waiting, "Ids were found without results immediately after")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            need(all(re.fullmatch(r"[\w-]+", id) for id in waiting), "An id does not match")
            for block in blocks:
                need(block.get("text", "-").strip(), "Text content blocks must be non-empty")
                need(isinstance(block.get("input", {}), dict), "Input should be a dictionary")
                need("partial_json" not in block, "Extra inputs are not permitted")
                if block["type"] == "thinking":
                    bound = block["signature"] == self.sign(body, at, block["thinking"])
                    need(bound, "The thinking block is bound to a different conversation.")

    def sign(self, body, at, thinking):
        before = [self.url, body.get("system"), body.get("tools"), body["messages"][:at], thinking]
        return hashlib.sha1(json.dumps(before, sort_keys=True).encode()).hexdigest()

    def events(self, say, body, id, total, output, cached, written):
        usage = {"input_tokens": total - cached - written, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": cached or None, "cache_creation_input_tokens": written}
        yield {"type": "message_start", "message": {"id": id, "content": [], "usage": usage}}
        yield {"type": "ping"}
        text, blocks = say.text, []
        for stop in body.get("stop_sequences", ()):
            text = text.partition(stop)[0]
        if say.thinking:
            shown = say.thinking if body.get("thinking", {}).get("display") == "summarized" else ""
            deltas = [{"type": "thinking_delta", "thinking": bit} for bit in bits(shown)]
            signature = self.sign(body, len(body["messages"]), shown)
            deltas.append({"type": "signature_delta", "signature": signature})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        deltas = [{"type": "text_delta", "text": bit} for bit in bits(text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
        for call, name, args in say.each_call(f"toolu_{id}"):
            deltas = [{"type": "input_json_delta", "partial_json": bit} for bit in bits(args)]
            blocks.append(({"type": "tool_use", "id": call, "name": name, "input": {}}, deltas))
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        end = "tool_use" if say.calls else "end_turn" if text == say.text else "stop_sequence"
        delta = {"stop_reason": {"length": "max_tokens", "refusal": "refusal"}.get(say.finish, end)}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": output}}
        yield {"type": "message_stop"}


PROVIDERS = (ChatServer, OpenAIServer, AnthropicServer)


def ollama(tools=False, window=2048):
    return {
        "/api/version": {"version": "0.24.0"},
        "/api/generate": {"done_reason": "load"},
        "/api/show": {"capabilities": ["completion", *["tools"] * tools]},
        "/api/ps": {"models": [{"name": "small:latest", "context_length": window}]},
    }


def llama_cpp(tools=False, window=2048):
    settings, caps = {"n_ctx": window}, {"supports_tools": tools}
    return {"/props": {"default_generation_settings": settings, "chat_template_caps": caps}}


def lm_studio(tools=False, window=2048):
    model = {"key": "small", "capabilities": {"trained_for_tool_use": tools}}
    model["loaded_instances"] = [{"config": {"context_length": window}}] if window else []
    return {"/api/v1/models": {"models": [model]}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.provider.connections += 1

    def log_message(self, *_):
        pass

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        raw = provider.answer(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        if raw.body is None:
            return self.end("stall")
        kinds = {list: "text/event-stream", dict: "application/json", str: "text/html"}
        self.send_response(raw.status)
        headers = {"content-type": kinds[type(raw.body)], "transfer-encoding": "chunked"}
        for name, value in (headers | raw.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if not isinstance(raw.body, list):
            self.write(raw.body if isinstance(raw.body, str) else json.dumps(raw.body))
            return self.end("closed")
        events, end = raw.body, "closed"
        if events and events[-1] in ("torn", "closed", "stall"):
            *events, end = events
        for event in events:
            if isinstance(event, float):  # a pause, in seconds
                self.server.provider.closing.wait(event)
                continue
            name = (
                f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            )
            self.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
        return self.end(end)

    do_GET = do_POST

    def write(self, text):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))

    def end(self, how):
        if how == "closed":
            with suppress(OSError):
                self.write("")
            return
        if how == "stall":
            self.server.provider.closing.wait(30)
        self.close_connection = True


@pytest.fixture
def serve(monkeypatch):
    """Start servers for one test. Retries do not wait, unless a server names a time."""
    monkeypatch.setattr("agent.model.retries.WAITS", (0, 0, 0))
    started = []

    def start(kind, *replies, **options):
        started.append(kind(*replies, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


def adder():
    """A tool, and the list of the calls that it really got."""
    ran = []

    @tool
    def add(a: int, b: int) -> int:
        """Add two whole numbers and give their sum."""
        ran.append((a, b))
        return a + b

    return add, ran
