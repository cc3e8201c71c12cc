"""/v1/models and /v1/chat/completions, so that a chat program can talk to the agent."""

import asyncio
import json
import os
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from agent import events as ev
from agent.files import InputError
from agent.keys import redact
from tui.present import plain
from tui.present.cards import card_for
from tui.session.answering import Answering, Asked
from tui.session.controller import Controller
from tui.web.controls import json_of

MODEL = "mini-agent"
LARGEST_REQUEST = 32 * 2**20  # bytes
QUIET = 10  # seconds after which a stream shows that it is alive
SPENT = ("max_iterations", "timeout", "token_budget", "cost_budget")
Json = dict[str, Any]


def failure(status: int, message: str) -> Response:
    """The official clients would send a failed request again, and its tools would run twice."""
    return JSONResponse(_error(status, message), status, {"x-should-retry": "false"})


def _error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": redact(message), "type": kind, "param": None, "code": None}}


class ChatApi:
    def __init__(self, controller: Controller, trace_token: str) -> None:
        """`trace_token` opens the traces of these runs, and nothing else."""
        self._answering, self._profiles = Answering(controller), controller.settings.profiles
        self._trace_token, self._started = trace_token, int(time.time())
        self.traces: dict[str, Path] = {}  # by id
        self.routes = [
            Route("/models", self._models),
            Route("/chat/completions", self, methods=["POST"]),
        ]

    async def _models(self, request: Request) -> Response:
        about = {"object": "model", "created": self._started, "owned_by": MODEL}
        listed = [{"id": name, **about} for name in (MODEL, *self._profiles)]
        return JSONResponse({"object": "list", "data": listed})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """One request. It is given up, with its run, as soon as the client leaves."""
        request = Request(scope, receive)
        try:
            body = await json_of(request, LARGEST_REQUEST)
        except HTTPException as error:
            await failure(error.status_code, error.detail)(scope, receive, send)
            return
        work = asyncio.create_task(self._respond(request, body, send))
        left = asyncio.ensure_future(receive())
        left.add_done_callback(lambda _: work.cancel())
        try:
            await asyncio.wait([work])
        finally:
            left.cancel()
        if not work.cancelled():
            work.result()

    async def _respond(self, request: Request, body: Any, send: Send) -> None:
        from tui.web import chat_request

        try:
            chat = chat_request.read(body)
            asked = chat.asked()._replace(choice=self._profiles.get(chat.model))
            reply = _Reply(chat.model, f"{request.base_url.replace(path=f'/{self._trace_token}')}")
            async with aclosing(self._events(asked)) as events:
                await anext(events)  # what keeps a run from starting is an ordinary error
                if chat.stream:
                    usage = bool((chat.stream_options or {}).get("include_usage"))
                    stream = reply.streamed(events, usage)
                    headers = {"x-accel-buffering": "no"}
                    response = StreamingResponse(stream, 200, headers, "text/event-stream")
                    await response.stream_response(send)
                    return
                whole = reply.whole([event async for event in events])
        except InputError as error:
            whole = failure(400, str(error))
        await whole(request.scope, request.receive, send)

    async def _events(self, asked: Asked) -> AsyncGenerator[ev.Event]:
        async with aclosing(self._answering.events(asked)) as events:
            async for event, controller in events:
                if writer := controller.branch.writer:
                    self.traces[writer.id] = writer.path
                yield event


class _Reply:
    def __init__(self, model: str, trace_site: str) -> None:
        id = f"chatcmpl-{os.urandom(12).hex()}"
        self._about = {"id": id, "created": int(time.time()), "model": model or MODEL}
        self._trace_site = trace_site

    def whole(self, events: list[ev.Event]) -> Response:
        end = events[-1]
        assert isinstance(end, ev.RunEnd)
        if end.reason == "error":
            return failure(502, self._content(end))
        message = {"content": self._content(end), "reasoning_content": "".join(map(_step, events))}
        choice = {"index": 0, "message": {"role": "assistant", **message}, **_finish(end)}
        data = {"object": "chat.completion", "choices": [choice], "usage": _usage(end)}
        return JSONResponse(self._about | data)

    async def streamed(self, events: AsyncGenerator[ev.Event], usage: bool) -> AsyncGenerator[str]:
        yield self._chunk({"role": "assistant", "content": ""})
        last = time.monotonic()
        async for event in events:
            if isinstance(event, ev.RunEnd) and event.reason == "error":
                yield _data(_error(502, self._content(event)))
            elif isinstance(event, ev.RunEnd):
                yield self._chunk({"content": self._content(event)})
                yield self._chunk({}, event)
                if usage:
                    yield self._line(choices=[], usage=_usage(event))
            elif (step := _step(event)) or time.monotonic() > last + QUIET:
                yield self._chunk({"reasoning_content": step}) if step else ": working\n\n"
                last = time.monotonic()
        yield "data: [DONE]\n\n"

    def _content(self, end: ev.RunEnd) -> str:
        card = card_for(end)
        assert card
        text = card.text if end.answer is not None else f"I have no answer. {card.text}"
        link = end.trace and f"Trace: {self._trace_site}/trace/{end.trace}"
        return redact("\n\n".join(filter(None, (text, card.warning, link))))

    def _chunk(self, delta: Json, end: ev.RunEnd | None = None) -> str:
        return self._line(choices=[{"index": 0, "delta": delta, **_finish(end)}])

    def _line(self, **fields: Any) -> str:
        return _data({**self._about, "object": "chat.completion.chunk", **fields})


def _data(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _step(event: ev.Event) -> str:
    line = None if isinstance(event, ev.RunStart | ev.RunEnd) else plain.plain(event)
    return f"{redact(line)[:2000]}\n\n" if line else ""


def _finish(end: ev.RunEnd | None) -> Json:
    return {"finish_reason": end and ("length" if end.reason in SPENT else "stop")}


def _usage(end: ev.RunEnd) -> Json:
    read, written = end.input_tokens, end.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
