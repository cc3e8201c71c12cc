"""Any server that speaks OpenAI's Chat Completions: Ollama, llama.cpp, LM Studio, vLLM and more."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent.backends.base import BackendError, Call, Done, Message, Piece, Reasoning, Request, Tokens
from agent.backends.prices import Price
from agent.backends.wire import discover, http, portable
from agent.backends.wire.failures import Rejected, refusal
from agent.backends.wire.http import Json, obj, objects, string
from agent.backends.wire.remote import Remote, tokens

_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class Chat(Remote):
    name = "local"
    key_variable = "LLM_API_KEY"
    path = "/chat/completions"
    optional = ("temperature", "stop", "stream_options", "max_tokens")

    def __init__(
        self,
        model: str,
        base_url: str,
        *,
        api_key: str | None = None,
        window: int | None = None,
        temperature: float | None = None,
        price: Price | None = None,
    ) -> None:
        """With an empty `model`, the server's first is used. Only `api_key` is ever sent."""
        super().__init__(
            model,
            base_url=base_url,
            api_key=api_key or "",
            window=window,
            temperature=temperature or 0,
            price=price,
        )

    def _connect(self) -> tuple[Any, Any]:
        import openai

        client = http.client(self._url, event_hooks={"request": [self._only_our_headers]})
        return openai, openai.AsyncOpenAI(
            api_key="none", base_url=self._url, max_retries=0, http_client=client
        )

    async def _only_our_headers(self, request: Any) -> None:
        """The SDK adds what it finds in OPENAI_* variables, and none of that is for this server."""
        for name in [name for name in request.headers if name not in _HEADERS]:
            if not (name == "authorization" and request.url.userinfo):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    async def _look(self) -> tuple[discover.Facts, None]:
        facts = await discover.inspect(self._url, self._key, self.model)
        # Asking for the list again, through the SDK, gives the reason if there is none.
        self.model = facts.model or next(iter(await self.models()), "")
        if not self.model:
            raise BackendError(
                f"{http.shown(self._url)} lists no chat model: load or pull one, or name it "
                "with --model."
            )
        return facts, None

    def _write(self, request: Request) -> tuple[Json, "_Reader"]:
        body = {
            "model": self.model,
            **conversation(request),
            "stop": request.stop[:4] or None,
            "temperature": self._temperature_to_send(),
            "max_tokens": self._longest(request),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        return body, _Reader(stops=bool(request.stop) and "stop" not in self._refused)


def conversation(request: Request) -> Json:
    """The messages and the tools: what a server's chat template makes the prompt from."""
    system = [{"role": "system", "content": request.system}] if request.system else []
    messages = [*system, *map(_message, portable.joined(request.messages))]
    tools = [
        {"type": "function", "function": t | {"parameters": portable.schema(t["parameters"])}}
        for t in request.tools
    ]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def _message(message: Message) -> Json:
    written: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        written["tool_call_id"] = portable.call_id(message.call_id)
    if message.calls:
        written["tool_calls"] = [
            {
                "id": portable.call_id(call.id),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.calls
        ]
    return written


@dataclass
class _Partial:
    index: Any
    id: str = ""
    name: str = ""
    arguments: str = ""

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment opens the next call. Some servers give every call the same index."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        if name != self.name:
            return self.index is None or bool(self.arguments)
        try:  # the same name again: repeated with each fragment, or a second call of that tool
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return bool(arguments) or not id


class _Reader:
    def __init__(self, stops: bool) -> None:
        self.ended, self._stops = False, stops
        self._finish = self._refusal = ""
        self._calls: list[_Partial] = []
        self._tokens: Tokens | None = None

    def feed(self, event: Json) -> Iterator[Piece]:
        if usage := obj(event.get("usage")):
            names = ("prompt_tokens", "completion_tokens", "prompt_tokens_details")
            self._tokens = tokens(*map(usage.get, names))
        for choice in objects(event.get("choices"))[:1]:
            finish = string(choice.get("finish_reason"))
            if choice.get("error") or finish in ("error", "abort"):
                raise Rejected(200, choice.get("error") or {"message": "server error"})
            delta = obj(choice.get("delta") or choice.get("message"))
            if thought := string(delta.get("reasoning_content") or delta.get("reasoning")):
                yield Reasoning(thought)
            content = delta.get("content")
            if text := string(content) or "".join(string(p.get("text")) for p in objects(content)):
                yield text
            self._refusal += string(delta.get("refusal"))
            for fragment in objects(delta.get("tool_calls")):
                self._add(fragment)
            if finish and not self.ended:
                self.ended, self._finish = True, finish

    def _add(self, fragment: Json) -> None:
        index, id = fragment.get("index"), string(fragment.get("id"))
        function = obj(fragment.get("function"))
        name, text = string(function.get("name")), portable.arguments(function.get("arguments"))
        fitting = [call for call in self._calls if index in (None, call.index)]
        fitting = [call for call in fitting if id and call.id == id] or fitting
        call = fitting[-1] if fitting else None
        if call is None or call.is_followed_by(id, name, text):
            self._calls.append(call := _Partial(index))
        call.id = call.id or id
        call.name += name if name != call.name else ""
        call.arguments += text

    def done(self) -> Done:
        if self._refusal or self._finish == "content_filter":
            raise refusal(self._refusal or "the server's content filter")
        calls = tuple(Call(c.id, c.name, c.arguments) for c in self._calls if c.name or c.arguments)
        if self._finish in ("length", "max_tokens", "model_length"):
            return Done("length", calls, self._tokens)
        return Done("stop" if self._stops else "end", calls, self._tokens)
