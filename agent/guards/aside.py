"""A request that is no step: its reply is only read, and never acted on."""

from dataclasses import replace

from agent.backends.base import BackendError, Message, Request
from agent.events import Events
from agent.model.reply import RawReply
from agent.state import State


class Aside:
    def __init__(self, state: State, purpose: str) -> None:
        self._state, self._purpose = state, purpose
        self.text = ""  # the whole reply, or nothing
        self.problem = ""  # why there is nothing

    async def ask(self, start: Request, question: str) -> Events:
        state, model = self._state, self._state.model
        messages = (*start.messages, Message("user", question))
        request = replace(start, messages=messages, grammar="", no_calls=True)
        yield (prompt := model.window(state.history).aside(state.step, request, self._purpose))
        raw, self.text = RawReply(state.step, request, model.protocol), ""
        try:
            async for piece in state.receive(model.backend.complete(request)):
                raw.add(piece)
        except BackendError as error:
            self.problem = str(error)
            return
        yield raw.usage(prompt.tokens, model.info)
        if raw.done.finish in ("length", "runaway"):
            self.problem = "The reply was cut off."
        else:
            self.text = model.protocol.parse(raw.text, raw.calls, state.tools).answer or ""
            self.problem = "" if self.text else "The model wrote none."
