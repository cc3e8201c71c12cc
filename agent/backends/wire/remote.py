"""What the three backends that speak HTTP share: the client, the stream, and its failures."""

import asyncio
import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
from typing import Any, TypeVar

from agent import keys
from agent.backends import prices
from agent.backends.base import (
    BackendError,
    Done,
    ModelInfo,
    Overflow,
    Piece,
    Reasoning,
    Request,
    Tokens,
    Transient,
)
from agent.backends.catalogue import is_small
from agent.backends.trust import key_in
from agent.backends.wire import discover, http, services
from agent.backends.wire.failures import Failures, NotAnApi, Rejected, quote
from agent.backends.wire.http import Json, count, obj
from agent.support.threads import in_thread

T = TypeVar("T")
LONGEST_LOCAL = 4096  # tokens of a reply from a local server, where a small model may ramble
LONGEST = 16_384
COUNTS_WAIT = 5  # seconds for the counts of tokens, once the reply has ended
DONE: Json = {}  # the event that stands for [DONE]


class Reader(ABC):
    """Puts one reply together from the events of its stream."""

    ended = False  # the server has said that the reply is over
    idle = False  # the last event held nothing, so it does not show that the model is at work
    holding = False  # the server holds a part of the reply back until that part is whole

    @abstractmethod
    def feed(self, event: Json) -> Iterable[Piece]: ...

    @abstractmethod
    def done(self) -> Done: ...


class Remote(ABC):
    name: str
    key_variable: str
    url_variable = default_url = default_model = ""
    path: str
    sdk: str  # the name of its module
    optional: tuple[str, ...]  # parameters that we can do without
    caps: tuple[str, ...] = ()  # the names of the cap on a reply, if we can do without that too
    not_found = "check the base URL and the model"
    stale = ""  # how the provider words a refusal of reasoning that we sent back
    # Seconds of silence that count as a stall. A CPU may read a prompt for minutes.
    local_wait, hosted_wait, next_wait = 600.0, 180.0, 120.0

    def __init__(
        self,
        model: str = "",
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        window: int | None = None,
        temperature: float | None = None,
        price: prices.Price | None = None,
        max_reply_tokens: int | None = None,
        small: bool | None = None,
    ) -> None:
        self._small = small
        self.model = model or self.default_model
        self._base_url = base_url or os.environ.get(self.url_variable) or self.default_url
        if api_key is None and self.default_url:  # a server of one's own gets no key unasked
            api_key = key_in(os.environ, self.key_variable)
        self._key = (api_key or "").strip()
        keys.remember(self._key)
        self._window, self._temperature, self._price = window, temperature, price
        self._facts: discover.Facts | None = None
        self._max_reply_tokens = max_reply_tokens
        self._found_url = ""  # the base URL, if its likelier reading has turned out to be wrong
        self._thinks = False  # its server says so, or a reply has held reasoning
        self._refused: set[str] = set()  # optional parameters that the server does not take
        self._demanded: set[str] = set()  # and those that it cannot do without
        self._cap_refused = False
        self._epoch = 0  # goes up when the server refuses old reasoning, which is then left out
        self._clients: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[Any]]] = {}

    @property
    def small(self) -> bool | None:
        """None for as long as neither the user, the model's name nor the server has said."""
        counted = self._facts.parameters if self._facts else None
        return is_small(self.model, counted) if self._small is None else self._small

    def _connect(self, sdk: Any, **options: Any) -> Any:
        """The SDK's client, which needs a key even where the server does not. Run in a thread."""
        key, client = self._key or "none", http.client(self._url, **options)
        return sdk.AsyncClient(api_key=key, base_url=self._url, max_retries=0, http_client=client)

    @abstractmethod
    def _write(self, request: Request) -> tuple[Json, Reader]:
        """Its own part of a request, where None leaves a key out, and the reply's reader."""

    async def _look(self) -> discover.Facts:
        pricing, window = await in_thread(prices.listed, self.name, self.model)
        if window or self._url == self.default_url:
            return discover.Facts(model=self.model, tools=True, window=window, pricing=pricing)
        facts = await discover.inspect(self._url, self._key, self.model)  # a local server, perhaps
        return replace(facts, tools=facts.tools is not False, pricing=pricing)

    async def describe(self) -> ModelInfo:
        if self._facts is None:
            self._check_key()
            self._facts = await self._look()
            self._thinks |= self._facts.thinks
        facts, price = self._facts, self._price or (prices.FREE if self._local else None)
        window = min(filter(None, (self._window, facts.window)), default=None)
        native, guessed = facts.tools is not False, facts.tools is None
        pricing = price.cost if price else facts.pricing
        return ModelInfo(native, window, guessed=guessed, images=facts.images, pricing=pricing)

    async def models(self) -> list[str]:
        return discover.chat_models(await self._get("models"))

    async def complete(self, request: Request) -> AsyncGenerator[Piece]:
        """If the server refuses something that we can do without, ask again without it."""
        await self.describe()
        begun, start = False, ""  # the server has sent an event; the first text of its reply
        while True:
            body, reader = self._body(request)
            try:
                async with aclosing(self._events(body, reader)) as events:
                    async for event in events:
                        begun = True
                        for piece in reader.feed(event):
                            start = (start + getattr(piece, "text", str(piece)))[:100]
                            self._thinks |= isinstance(piece, Reasoning) or "<think>" in start
                            yield piece
                yield reader.done()
                break
            except Rejected as rejected:
                if rejected.says(services.BAD_CALL):
                    yield Done(malformed=quote(rejected.message))
                    break
                error = self._failures.rejected(rejected, bool(request.tools))
                if not isinstance(error, Overflow) and rejected.status in (400, 404, 422):
                    self._leave_out(rejected, body)
                if rejected.says(services.OVER_THE_PLAN) and not self._max_reply_tokens:
                    self._cap_refused = True  # without our cap, the request may be within the plan
                if start or body == self._body(request)[0]:
                    if rejected.status == 503:
                        self._forget()
                    error.spent = begun
                    raise error from None
            except BackendError as failure:
                failure.spent = begun
                raise
        if self._local and self._facts and not self._facts.window:
            self._facts = None  # the model is loaded now, so the server may know its window

    async def aclose(self) -> None:
        if held := self._clients.get(asyncio.get_running_loop()):
            await held[1].aclose()

    @property
    def _url(self) -> str:
        return self._found_url or http.api_urls(self._base_url)[0]

    @property
    def _local(self) -> bool:
        return self._facts is not None and self._facts.kind != discover.OTHER

    @property
    def _owner(self) -> str:
        return f"{self.name} {self.model} {self._epoch}"

    @property
    def _failures(self) -> Failures:
        return Failures(http.shown(self._url), self.model, self.key_variable, self.not_found)

    def _longest(self, request: Request) -> int:
        """The cap on a reply, in tokens. A thinking model may need all that the window has left."""
        # Our count may be a little low, and some servers refuse a cap that would not fit.
        left = int(request.reply_tokens * 0.9) if request.reply_tokens else None
        usual = LONGEST
        if self._local:
            usual = (left or LONGEST) if self._thinks else LONGEST_LOCAL
        wanted = self._max_reply_tokens or usual
        return min(wanted, max(16, left or wanted))

    def _cap(self, request: Request) -> Json:
        """Once a server refuses the cap, ours is left out. The user's goes by its other name."""
        if self._cap_refused and not self._max_reply_tokens:
            return {}
        return {self.caps[-1 if self._cap_refused else 0]: self._longest(request)}

    def _forget(self) -> None:
        """A server of one's own that is down or starting may come up with another model."""
        if self._url != self.default_url:
            self._facts = None

    def _check_key(self) -> None:
        if not self._key and self.default_url:
            raise BackendError(f"There is no API key for {self.name}: set {self.key_variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise BackendError(
                f"The API key holds a character that no key has: copy {self.key_variable} again."
            )

    def _body(self, request: Request) -> tuple[Json, Reader]:
        body, reader = self._write(request)
        # A small model is steadier at 0. A capable or thinking one may go in circles there.
        steady = self._temperature is None and self.small and not self._thinks
        temperature = 0 if steady else self._temperature
        body = {"model": self.model, **body, "temperature": temperature, "stream": True}
        return {k: v for k, v in body.items() if v is not None and k not in self._refused}, reader

    def _leave_out(self, error: Rejected, body: Json) -> None:
        """From now on, do without what the server has just refused, if we can."""
        if self.stale and error.says(self.stale):
            self._epoch += 1
        else:
            self._refused |= {k for k in self.optional if k in body and error.says(rf"\b{k}\b")}
            self._cap_refused |= any(map(error.says, self.caps))

    async def _client(self) -> tuple[Any, Any]:
        """Connections belong to one event loop, so each loop has its own client."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._check_key()
            sdk = await in_thread(importlib.import_module, self.sdk)  # which takes seconds
            client = await in_thread(self._connect, sdk)
            if loop not in self._clients:  # unless another task was quicker
                holder = _hold(client, self._clients, loop)
                self._clients[loop] = (sdk, client), holder
                await anext(holder)
        return self._clients[loop][0]  # type: ignore[no-any-return]

    async def _at_right_url(self, ask: Callable[[str], Awaitable[T]]) -> T:
        """`ask(base URL)`. If no API is there, try the address's other reading, and keep that."""
        try:
            return await ask(self._url)
        except (Rejected, NotAnApi) as error:
            other = next((url for url in http.api_urls(self._base_url) if url != self._url), None)
            if other is None or self._found_url or not error.wrong_address:
                raise
            try:
                result = await ask(other)
            except (Rejected, NotAnApi) as second:
                raise error if second.wrong_address else second from None
            self._found_url = other
            return result

    async def _get(self, path: str) -> Json:
        sdk, client = await self._client()

        async def get(url: str) -> Json:
            with self._failures.translated(sdk):
                async with asyncio.timeout(15):
                    page = await client.get(http.endpoint(url, f"/{path}"), cast_to=object)
            if not isinstance(page, dict) or page.get("error"):
                raise self._failures.not_an_api(str(page).encode("utf-8", "replace"))
            return page

        try:
            return await self._at_right_url(get)
        except Rejected as rejected:
            raise self._failures.rejected(rejected, False) from None
        except TimeoutError:
            raise self._failures.stalled(15, retry=True) from None

    async def _post(self, url: str, body: Json) -> tuple[Any, Json | None]:
        """The response, and the whole reply if the server did not stream it."""
        sdk, client = await self._client()
        content = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")
        # As plain JSON: the SDK's typed events cost time, and alter what is sent back.
        options = {"cast_to": object, "stream": True, "stream_cls": sdk.AsyncStream[object]}
        with self._failures.translated(sdk):
            stream = await client.post(http.endpoint(url, self.path), content=content, **options)
        with self._failures.translated(sdk, streaming=True):  # a read that fails closes it
            return stream.response, await self._failures.whole(stream.response)

    async def _events(self, body: Json, reader: Reader) -> AsyncGenerator[Json]:
        """The events of one reply. The caller feeds each to `reader` before it takes the next."""
        sdk, _ = await self._client()
        slow = self._local or not self.default_url
        wait = self.local_wait if slow else self.hosted_wait
        now, begun = asyncio.get_running_loop().time, False
        try:
            async with asyncio.timeout(wait):
                response, whole = await self._at_right_url(lambda url: self._post(url, body))
            deadline = now() + wait
            with self._failures.translated(sdk, streaming=True):
                async with aclosing(response), aclosing(_events_in(response, whole)) as events:
                    while True:
                        async with asyncio.timeout_at(deadline):
                            if (event := await anext(events, None)) is None:
                                break
                        paused = now()
                        yield event
                        deadline += now() - paused  # the caller's time is not the server's silence
                        if not reader.idle:
                            # A local server may hold a tool call back until it is whole.
                            holding = reader.holding or (slow and "tools" in body)
                            wait = self.local_wait if holding else self.next_wait
                            begun, deadline = True, now() + (COUNTS_WAIT if reader.ended else wait)
        except (Transient, TimeoutError) as error:
            if reader.ended:  # only the counts can be missing
                return
            self._forget()
            if isinstance(error, Transient):
                raise
            raise self._failures.stalled(wait, retry=begun or not slow) from None
        if not reader.ended:
            raise self._failures.torn() if whole is None else self._failures.not_an_api(b"")


async def _events_in(response: Any, whole: Json | None) -> AsyncGenerator[Json]:
    """The SDKs' own readers do not say whether [DONE] came, and set no limit on a line."""
    import httpx2

    if whole is not None:
        yield whole
        return
    response.headers["content-type"] = "text/event-stream"  # whatever the server calls it
    try:
        async for sent in httpx2.EventSource(response, http.LONGEST_BODY):
            if sent.data.startswith("[DONE]"):
                yield DONE
            elif sent.data and sent.event != "ping":
                if (event := obj(sent.json())).get("error"):
                    raise Rejected(200, event)
                yield event
    except httpx2.SSEError:
        raise BackendError("The server sent a line of over 16 MB: check the base URL.") from None


async def _hold(client: Any, clients: dict[Any, Any], loop: Any) -> AsyncGenerator[None]:
    """Close the client when its event loop ends, even if nobody calls `aclose`.

    asyncio has no hook for that. But it does close every open async generator at that moment.
    """
    try:
        yield
    finally:
        del clients[loop]
        await client.close()


def tokens(usage: Json, read: str, wrote: str) -> Tokens | None:
    """Counts as OpenAI gives them, where the input includes the cached ones."""
    total, details = count(usage.get(read)), obj(usage.get(f"{read}_details"))
    # Gemini and xAI count thinking only in the sum.
    output = max(count(usage.get(wrote)), count(usage.get("total_tokens")) - total)
    cached = min(count(details.get("cached_tokens")), total)
    written = min(count(details.get("cache_write_tokens")), total - cached)
    return Tokens(total, output, cached, written) if total else None
