"""The agent's own loop, for a watched program.

To think is to pass the program's request to the backend. To act is to hand the reply back and
wait: the program runs its tools, and its next request has their results.
"""

import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

from agent import Agent
from agent import events as ev
from agent.backends.base import BackendError, Message
from agent.budget import Clock, Stop
from agent.conversation.ending import recorded_to_the_end
from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.guards.always import Pausing, WithinBudget
from agent.guards.base import Guards
from agent.keys import redact
from agent.loop import react
from agent.model.model import Model
from agent.model.reply import RawReply
from agent.react import Text
from agent.receipt import figures
from agent.tool import ToolRegistry
from tui.watch import transcript
from tui.watch.endpoint import Exchange, Said
from tui.watch.transcript import LABEL, Transcript

ANOTHER = "The program went on to another conversation, with no answer in this one."
INVENTED = "No stop sequence ended the reply, so the model went on to invent this:"
NO_ANSWER = "The program ended before the model gave an answer."


class Ended(NamedTuple):
    outcome: str | Stop | None  # None: the program has ended well, and we do not know its answer


News = Exchange | Ended | str  # a text is what the program has printed


class _Answered(Exception):
    """The program has the answer, though no reply said that it was one."""


class _AsItIs(Model):
    small = False  # the program writes the prompt, so no model gets the kit


class Relay:
    def __init__(self, agent: Agent, most_steps: int, task: str | None = None) -> None:
        """With a `task`, all requests are one run, whose answer comes from the program."""
        self._agent, self._task, self._most = agent, task, most_steps
        self._model, self._clock = _AsItIs(agent.backend, "auto"), Clock(agent.budget.seconds)
        self._transcript, self._mentioned = Transcript(agent.history), set[str]()
        self._next: Exchange | Ended | None = None  # what the program waits with, or its end
        self._said: Said | None = None  # the reply that it has yet to get

    async def events(self, news: Callable[[], Awaitable[News]]) -> ev.Events:
        """The events of each run that the program makes, and of what it prints."""
        self._news, history = news, self._agent.history
        try:
            while True:
                if self._task is None:
                    async for event in self._between_runs():
                        history.record(event)
                        yield event
                if isinstance(self._next, Ended):
                    return
                async with aclosing(self._run()) as events:
                    async for event in events:
                        yield event
                end = history.run.end
                stopped = end and end.message not in ("", ANOTHER)
                if stopped or self._task is not None or isinstance(self._next, Ended):
                    return
        finally:
            if isinstance(self._next, Exchange):
                self._next.settle(BackendError("mini-agent has stopped the run."))

    async def _between_runs(self) -> ev.Events:
        try:
            async for event in self._wait():
                yield event
        except Stop as stop:
            self._next = Ended(stop)
        if isinstance(self._next, Ended) and self._next.outcome:
            yield ev.Notice(0, str(self._next.outcome), "warning")

    def _run(self) -> ev.Events:
        agent, (backend, model) = self._agent, self._model.names
        start = ev.RunStart(self._task or "(no task)", backend, model, 0)
        if isinstance(self._next, Exchange):
            task, resumed = self._transcript.task_in(self._next.request)
            start = replace(start, task=task or start.task, resumed=resumed)
        self._clock.restart()
        state = State(
            agent.history,
            ToolRegistry(),
            self._model,
            agent.budget,
            self._clock,
            agent.hook,
            set(),
            agent.briefing,
        )
        return recorded_to_the_end(start, self._most, self._loop(state), state, files=False)

    async def _loop(self, state: State) -> ev.Events:
        guards = Guards([WithinBudget(), Pausing()])
        try:
            async for event in state.track(self._act(state, opening=True)):
                yield event
            async for event in state.track(react(state, self._think, self._act, guards)):
                yield event
            for event in self._hand_over(state):
                yield event
        except _Answered as answered:
            state.reply = ParsedReply(answer=str(answered))
        if any(step.actions for step in state.steps):
            answer, system = state.reply.answer or "", self._transcript.last.system
            unsupported = figures.unsupported(answer, state.history, system)
            state.reply = replace(state.reply, unsupported=unsupported)

    async def _think(self, state: State) -> ev.Events:
        exchange = self._next
        assert isinstance(exchange, Exchange)
        request, info, state.reply = exchange.request, state.model.info, ParsedReply()
        if isinstance(hint := state.history.events[-1], ev.Hint) and hint.kind == "person":
            request = replace(request, messages=(*request.messages, Message("user", hint.text)))
        if ignored := [name for name in exchange.ignored if name not in self._mentioned]:
            self._mentioned.update(ignored)
            yield ev.Notice(0, f"Not passed on to the model: {', '.join(ignored)}.", "warning")
        yield (prompt := self._transcript.prompt(state.step, request, info.window))
        state.model.window(state.history).head = prompt.tokens  # what a stopped reply has cost
        raw = state.raw = RawReply(state.step, request, Text())
        try:
            async for piece in state.receive(state.model.backend.complete(request)):
                for delta in raw.add(piece):
                    yield delta
        except BackendError as error:
            exchange.settle(error)
            state.raw = self._next = None
            yield ev.Notice(state.step, redact(f"The program is told: {error}"), "retry")
            return
        yield (usage := raw.usage(prompt.tokens, info))
        sent, self._said, meant = transcript.read(raw, usage)
        yield sent
        state.reply = meant if self._task is None else replace(meant, answer=None)

    async def _act(self, state: State, opening: bool = False) -> ev.Events:
        for event in self._hand_over(state):
            yield event
        state.step, began = len(state.steps), time.monotonic()  # a failed request is no step
        async for event in self._wait():
            yield event
        outcome: str | Stop
        if not isinstance(self._next, Exchange):
            outcome = self._outcome(state)
        elif opening or self._task is not None or self._transcript.goes_on(self._next.request):
            for event in self._transcript.news(self._next.request, time.monotonic() - began):
                yield event
            return
        else:
            outcome = Stop(ANOTHER)
        for event in self._transcript.without_results(outcome):
            yield event
        raise outcome if isinstance(outcome, Stop) else _Answered(outcome)

    def _hand_over(self, state: State) -> Iterator[ev.Event]:
        """The program gets the reply once the loop has given each call its id."""
        said, self._said = self._said, None
        if said and isinstance(self._next, Exchange):
            if re.match(LABEL, cut := state.reply.cut.strip()):
                yield ev.Notice(state.step, f"{INVENTED}\n{cut}", "warning")
            ids = [*state.steps[-1].actions] or [f"call_{len(state.history.events)}"]
            calls = tuple(replace(call, id=id) for call, id in zip(said.calls, ids, strict=False))
            state.begun.update(ids)
            self._next.settle(said._replace(calls=calls))
            self._next = None

    async def _wait(self) -> ev.Events:
        """Until the program has sent a request, or has ended."""
        while self._next is None:
            if isinstance(item := await self._clock.wait(self._news()), str):
                yield ev.Notice(0, redact(item), "output")
            else:
                self._next = item

    def _outcome(self, state: State) -> str | Stop:
        assert isinstance(self._next, Ended)
        if isinstance(outcome := self._next.outcome, str) and not state.steps:
            return Stop(f"The model was never asked. The answer was: {outcome}")
        if outcome is not None:
            return outcome
        code = "".join(str(action.args.get("code", "")) for action in state.history.run.pending())
        handed_over = re.search(r"final_answer\(.*\)", code)
        return handed_over[0] if handed_over else Stop(NO_ANSWER)
