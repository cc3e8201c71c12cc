"""/v1/models and /v1/chat/completions, so that a chat program can talk to the agent."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from agent import events as ev
from agent.backends.base import MOST_IMAGES, Message
from agent.backends.wire.http import Json, string
from agent.keys import redact
from agent.support.files import InputError
from tui.present import plain
from tui.present.cards import card_for, warning_text
from tui.session.answering import Answering, Asked
from tui.session.controller import LONGEST_TASK, Controller
from tui.session.typed.attachments import Attached
from tui.web.completions import SYSTEM, Completion, body_of, error_of, failure, shape_in, turns_in

MODEL = "mini-agent"
QUIET = 10  # seconds after which a stream shows that it is alive
SPENT = ("max_iterations", "timeout", "token_budget", "cost_budget")
_OUR_LINK = r"\n\nTrace: \S+\s*\Z"
# How Open WebUI asks for a chat's title or tags. No field of the request says so.
_CHORE = r"(?s)### Task:.*<chat_history>"


class ChatApi:
    def __init__(self, controller: Controller, trace_token: str) -> None:
        """`trace_token` opens the traces of these runs, and nothing else."""
        self._answering, self._profiles = Answering(controller), controller.settings.profiles
        self._trace_token, self._started = trace_token, int(time.time())
        self.traces = self._answering.traces
        self.routes = [
            Route("/models", self._models),
            Route("/models/{id:path}", self._models),
            Route("/chat/completions", self, methods=["POST"]),
        ]

    async def _models(self, request: Request) -> Response:
        about = {"object": "model", "created": self._started, "owned_by": MODEL}
        listed = [{"id": name, **about} for name in (MODEL, *self._profiles)]
        if id := request.path_params.get("id"):  # any other name means the first, as in a request
            return JSONResponse(next((model for model in listed if model["id"] == id), listed[0]))
        return JSONResponse({"object": "list", "data": listed})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """One request. It is given up, with its run, as soon as the client leaves."""
        request = Request(scope, receive)
        body = await body_of(request)
        work = asyncio.create_task(self._respond(request, body, send))
        left = asyncio.ensure_future(receive())
        left.add_done_callback(lambda _: work.cancel())
        try:
            await asyncio.wait([work])
        finally:
            left.cancel()
        if not work.cancelled():
            work.result()

    async def _respond(self, request: Request, body: Json, send: Send) -> None:
        asked = _asked(body)._replace(choice=self._profiles.get(string(body.get("model"))))
        reply = _Reply(body, asked, f"{request.base_url.replace(path=f'/{self._trace_token}')}")
        async with aclosing(self._answering.events(asked)) as events:
            await anext(events)  # what keeps a run from starting is an ordinary error
            if body.get("stream"):
                stream, headers = reply.streamed(events), {"x-accel-buffering": "no"}
                response = StreamingResponse(stream, 200, headers, "text/event-stream")
                await response.stream_response(send)
                return
            whole = reply.whole([event async for event in events])
        await whole(request.scope, request.receive, send)


def _asked(body: Json) -> Asked:
    """Fields such as `temperature` and `tools` are passed over."""
    instructions, earlier, said = [], [], list[Message]()
    for role, message in turns_in(body):
        if role in SYSTEM:
            instructions.append(message.content)
        elif role == "user":
            said.append(message)
        elif role == "assistant" and message.content:
            earlier.append((_as_one(said, "Hello."), re.sub(_OUR_LINK, "", message.content)))
            said = []
    if not (task := _as_one(said).content.strip()):
        raise InputError("The messages must end with the user's task, as text.")
    if len(images := _as_one(said).images) > MOST_IMAGES:
        raise InputError(f"A task may have {MOST_IMAGES} images. Send fewer.")
    tools = body.get("tool_choice") != "none" and not re.match(_CHORE, task)
    attached, told = Attached(task[LONGEST_TASK:], images), "\n\n".join(instructions)
    return Asked(task[:LONGEST_TASK], attached, earlier, told, shape=shape_in(body), tools=tools)


def _as_one(said: list[Message], or_else: str = "") -> Message:
    images = tuple(image for message in said for image in message.images)
    return Message("user", "\n\n".join(m.content for m in said) or or_else, images=images)


class _Reply:
    def __init__(self, body: Json, asked: Asked, trace_site: str) -> None:
        self._completion, self._asked, self._trace_site = Completion(body), asked, trace_site

    def whole(self, events: list[ev.Event]) -> Response:
        end = events[-1]
        assert isinstance(end, ev.RunEnd)
        if self._failed(end):
            return failure(502, self._content(end))
        message = {"content": self._content(end), "reasoning_content": "".join(map(_step, events))}
        return JSONResponse(self._completion.whole(message, *_outcome(end)))

    async def streamed(self, events: AsyncGenerator[ev.Event]) -> AsyncGenerator[str]:
        chunk, last = self._completion.chunk, time.monotonic()
        yield chunk({"role": "assistant", "content": ""})
        async for event in events:
            if (step := _step(event)) or time.monotonic() > last + QUIET:
                yield chunk({"reasoning_content": step}) if step else ": working\n\n"
                last = time.monotonic()
            if isinstance(event, ev.RunEnd) and self._failed(event):
                yield f"data: {json.dumps(error_of(502, self._content(event)))}\n\ndata: [DONE]\n\n"
            elif isinstance(event, ev.RunEnd):
                yield chunk({"content": self._content(event)})
                yield self._completion.ending(*_outcome(event))

    def _failed(self, end: ev.RunEnd) -> bool:
        return end.reason == "error" or bool(self._asked.shape and end.answer is None)

    def _content(self, end: ev.RunEnd) -> str:
        if end.answer is not None and (self._asked.shape or not self._asked.tools):  # for a program
            return redact(json.dumps(shape.value) if (shape := self._asked.shape) else end.answer)
        card = card_for(end)
        assert card
        text = card.text if end.answer is not None else f"I have no answer. {card.text}"
        link = end.trace and f"Trace: {self._trace_site}/trace/{end.trace}"
        return redact("\n\n".join(filter(None, (text, card.warning, link))))


def _step(event: ev.Event) -> str:
    line = None if isinstance(event, ev.RunStart) else plain.plain(event)
    if isinstance(event, ev.RunEnd):
        line = warning_text(event)  # an answer in JSON has no room for it
    return f"{redact(line)[:2000]}\n\n" if line else ""


def _outcome(end: ev.RunEnd) -> tuple[str, int, int]:
    return "length" if end.reason in SPENT else "stop", end.input_tokens, end.output_tokens
