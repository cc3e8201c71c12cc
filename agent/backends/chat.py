"""Any server that speaks OpenAI's Chat Completions: Ollama, llama.cpp, LM Studio, vLLM and more."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from agent.backends.base import (
    BackendError,
    Call,
    Done,
    Message,
    ModelInfo,
    Piece,
    Reasoning,
    Request,
    Tokens,
)
from agent.backends.catalogue import prompting_for
from agent.backends.wire import discover, http, portable, services
from agent.backends.wire.failures import Rejected, refusal
from agent.backends.wire.http import Json, obj, objects, string
from agent.backends.wire.remote import DONE, Reader, Remote, tokens
from agent.support.text import json_object

_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class Chat(Remote):
    """With an empty `model`, the server's first is used. Only `api_key` is ever sent."""

    name, sdk = "local", "openai"
    key_variable = "LLM_API_KEY"
    path = "/chat/completions"
    optional = ("temperature", "stop", "stream_options", "tool_choice")
    caps = ("max_tokens", "max_completion_tokens")
    facts_wait = discover.WAIT  # seconds that the server gets to describe its model

    def _connect(self, sdk: Any, **options: Any) -> Any:
        return super()._connect(sdk, event_hooks={"request": [self._only_our_headers]})

    async def _only_our_headers(self, request: Any) -> None:
        """The SDK adds what it finds in OPENAI_* variables, and none of that is for this server."""
        for name in [name for name in request.headers if name not in _HEADERS]:
            if not (name == "authorization" and request.url.userinfo):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
        if self._key and "api-version" in request.url.params:  # Azure's own header
            request.headers["api-key"] = self._key

    async def _look(self) -> discover.Facts:
        facts = await discover.inspect(self._url, self._key, self.model, self.facts_wait)
        # Asking for the list again, through the SDK, gives the reason if there is none.
        self.model = facts.model or next(iter(await self.models()), "")
        if not self.model:
            raise BackendError(
                f"{http.shown(self._url)} lists no chat model: load or pull one, or name it "
                "with --model."
            )
        return facts

    async def describe(self) -> ModelInfo:
        """A model of the catalogue is prompted as its entry says, whichever server runs it."""
        info, prompting = await super().describe(), prompting_for(self.model)
        if prompting.protocol == "auto":
            return info
        native = prompting.protocol == "native"
        return replace(info, native=native, guessed=False, settled=True)

    def _write(self, request: Request) -> tuple[Json, "_Reader"]:
        body: Json = {
            **conversation(request),
            "tool_choice": "none" if request.tools and request.no_calls else None,
            "stop": request.stop[:4] or None,
            "grammar": request.grammar or None,
            **self._cap(request),
            "stream_options": {"include_usage": True},
        }
        sent = body["messages"]
        if request.tools:
            self._echo_reasoning(request, sent)
        for at in range(len(sent) - 1, 0, -1) if "bridge" in self._demanded else ():
            if (sent[at - 1]["role"], sent[at]["role"]) == ("tool", "user"):
                sent.insert(at, services.BRIDGE)
        return body, _Reader(self._owner, bool(request.stop) and "stop" not in self._refused)

    def _echo_reasoning(self, request: Request, written: list[Json]) -> None:
        """Give each of the model's messages the reasoning that it came with."""
        ours = [m for m in portable.joined(request.messages) if m.role == "assistant"]
        replies = [message for message in written if message["role"] == "assistant"]
        for message, sent in zip(ours, replies, strict=True):
            # Without its calls, whose ids may be ours: some servers give none.
            own = next(iter(portable.own_items(self._owner, replace(message, calls=()))), {})
            if "reasoning_content" in self._demanded:
                sent["reasoning_content"] = ""
            sent |= {k: own[k] for k in services.ECHOES if own.get(k) and k not in self._refused}
            extras = own.get("extras") or [services.SKIP] * ("thought_signature" in self._demanded)
            for call, extra in zip(sent.get("tool_calls", ()), extras, strict=False):
                call |= {"extra_content": extra} if extra else {}

    def _leave_out(self, error: Rejected, body: Json) -> None:
        super()._leave_out(error, body)
        for name in (name for name in services.ECHOES if error.says(rf"\b{name}\b")):
            (self._refused if error.says(services.UNWANTED) else self._demanded).add(name)
        if error.says(services.ORDER):
            self._demanded.add("bridge")


def conversation(request: Request) -> Json:
    """The messages and the tools: what a server's chat template makes the prompt from."""
    system = [{"role": "system", "content": request.system}] if request.system else []
    messages = [*system, *map(_message, portable.joined(request.messages))]
    tools = [{"type": "function", "function": portable.tool(spec)} for spec in request.tools]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def _message(message: Message) -> Json:
    written: Json = {"role": message.role, "content": message.content}
    if message.images:
        images = ({"type": "image_url", "image_url": {"url": url}} for url in message.images)
        written["content"] = [{"type": "text", "text": message.content}, *images]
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


class _Reader(Reader):
    def __init__(self, owner: str, stops: bool) -> None:
        self._owner, self._stops = owner, stops
        self._finish = self._refusal = self._text = ""
        self._thoughts = dict.fromkeys(services.THOUGHTS, "")
        self.idle, self._begun = True, False
        self._details: list[Json] = []
        self._calls: list[_Partial] = []
        self._tokens: Tokens | None = None

    def feed(self, event: Json) -> Iterator[Piece]:
        self._begun |= not self.idle
        self.idle = True
        if event is DONE and self._begun:  # some servers give no finish_reason
            self.ended, self.idle = True, False
        if usage := obj(event.get("usage")):
            self._tokens = tokens(usage, "prompt_tokens", "completion_tokens")
        for choice in objects(event.get("choices"))[:1]:
            finish = string(choice.get("finish_reason"))
            if choice.get("error") or finish in ("error", "abort"):
                raise Rejected(200, choice.get("error") or {"message": "server error"})
            yield from self._read(obj(choice.get("delta") or choice.get("message")))
            if finish and not self.ended:
                self.ended, self._finish, self.idle = True, finish, False

    def _read(self, delta: Json) -> Iterator[Piece]:
        thought = string(next(filter(None, map(delta.get, self._thoughts)), ""))
        content, refused = delta.get("content"), string(delta.get("refusal"))
        text = string(content) or "".join(string(part.get("text")) for part in objects(content))
        calls = [_add(self._calls, each) for each in objects(delta.get("tool_calls"))]
        self.idle = not (thought or text or refused or any(calls))
        self._text, self._refusal = self._text + text, self._refusal + refused
        self._thoughts = {name: t + string(delta.get(name)) for name, t in self._thoughts.items()}
        for piece in objects(delta.get("reasoning_details")):
            _merge(self._details, piece)
        if thought:
            yield Reasoning(thought)
        if text:
            yield text

    def done(self) -> Done:
        if self._refusal or self._finish == "content_filter":
            raise refusal(self._refusal or "the server's content filter")
        partials = [partial for partial in self._calls if partial.name or partial.pieces]
        calls = tuple(partial.call() for partial in partials)
        if self._finish in ("length", "max_tokens", "model_length"):
            return Done("length", calls, self._tokens)
        own: Json = {**self._thoughts, "reasoning_details": self._details}
        own["extras"] = [p.extra for p in partials] if any(p.extra for p in partials) else []
        state = portable.state(self._owner, self._text, (), [own]) if any(own.values()) else None
        return Done("stop" if self._stops else "end", calls, self._tokens, state=state)


def _merge(blocks: list[Json], piece: Json) -> None:
    """OpenRouter streams a block of thinking in pieces, and its signature is for the whole."""
    last = blocks[-1] if blocks else {}
    same = blocks and all(last.get(key) == piece.get(key) for key in ("type", "index"))
    if same and not (last.get("signature") or last.get("data")):  # two blocks may share an index
        texts = {k: string(last.get(k)) + string(piece.get(k)) for k in ("text", "summary")}
        last |= {key: value for key, value in (piece | texts).items() if value}
    else:
        blocks.append(piece)


@dataclass
class _Partial:
    """A tool call, put together from the fragments in a stream.

    Servers differ. Some give every call the same index or none, repeat the name with each
    fragment, or send the arguments twice.
    """

    index: Any
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)  # of its arguments
    extra: Any = None  # Gemini's thought signature, which it wants back

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment opens the next call."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        if name != self.name:
            return self.index is None or bool(self.pieces)
        # The same name again: repeated with each fragment, or a second call of that tool.
        if (so_far := json_object("".join(self.pieces))) is None:
            return False
        if id and so_far in ({}, json_object(arguments)):
            return False
        return bool(arguments) or not id

    def call(self) -> Call:
        pieces = self.pieces
        if json_object("".join(pieces)) is None:
            pieces = [p for p in pieces if json_object(p) != {}] or ["{}"]  # placeholders
            *earlier, last = pieces
            whole = json_object(last)
            repeats = whole == json_object("".join(earlier)) or all(map(last.startswith, earlier))
            pieces = [last] if whole is not None and repeats else pieces
        return Call(self.id, self.name, "".join(pieces) if self.pieces else "")


def _add(calls: list[_Partial], fragment: Json) -> bool:
    """Add a fragment to the call that it belongs to. Returns whether it held anything."""
    index, id = fragment.get("index"), string(fragment.get("id"))
    function = obj(fragment.get("function"))
    name, text = string(function.get("name")), portable.arguments(function.get("arguments"))
    fitting = [call for call in calls if index in (None, call.index)]
    fitting = [call for call in fitting if id and call.id == id] or fitting
    call = fitting[-1] if fitting else None
    if call is None or call.is_followed_by(id, name, text):
        calls.append(call := _Partial(index))
    news = bool(text) or name not in ("", call.name)
    call.id, call.extra = call.id or id, fragment.get("extra_content") or call.extra
    call.name += name if name != call.name else ""
    call.pieces += [text] if text else []
    return news
