"""A request that is no step: its reply is only read, and never acted on."""

import math
from dataclasses import replace

from agent.backends.base import BackendError, Message, Request
from agent.conversation.state import State
from agent.events import Events
from agent.model.blocks import size_of, tools_size
from agent.model.reply import RawReply
from agent.support.text import count_tokens


class Aside:
    def __init__(self, state: State, purpose: str, longest: float = math.inf) -> None:
        """`longest` is in tokens."""
        self._state, self._purpose, self._longest = state, purpose, longest
        self.text = ""  # the whole reply, or nothing
        self.problem = ""  # why there is nothing

    async def ask(self, start: Request, question: str) -> Events:
        state, model = self._state, self._state.model
        messages = (*start.messages, Message("user", question))
        request = replace(start, messages=messages, grammar="", no_calls=True)
        tokens = count_tokens(request.system) + tools_size(request) + size_of(messages)
        prompt = model.window(state.history).sending(state.step, request, tokens)
        yield replace(prompt, purpose=self._purpose)
        raw, self.text = RawReply(state.step, request, model.protocol), ""
        try:
            async for piece in state.receive(model.backend.complete(request)):
                raw.add(piece)
        except BackendError as error:
            self.problem = str(error)
            return
        yield raw.usage(prompt.tokens, model.info)
        text = model.protocol.parse(raw.text, raw.calls, state.tools).answer or ""
        if raw.done.finish in ("length", "runaway") or count_tokens(text) > self._longest:
            self.problem = "The reply was cut off, or too long."
        else:
            self.text, self.problem = text, "The model wrote none."
