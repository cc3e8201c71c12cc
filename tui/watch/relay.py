"""Pass a program's requests to a backend, one at a time, and yield what happens as events."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

from agent import Agent, Pause
from agent import events as ev
from agent.backends.base import BackendError, Message, ModelInfo
from agent.budget import Clock, Stop
from agent.guards.always import NO_PRICE
from agent.keys import redact
from agent.model.model import Model
from agent.model.reply import RawReply, pieces_of
from agent.pause import decide
from agent.react import Text
from tui.watch import replies
from tui.watch.exchange import Exchange, Said
from tui.watch.transcript import Transcript

NO_ANSWER = "The program ended before the model gave an answer."


class Ended(NamedTuple):
    outcome: str | Stop | None  # None: the program has ended well, and we do not know its answer


News = Exchange | Ended | str  # a text is what the program has printed


class Relay:
    def __init__(self, agent: Agent, most_steps: int, task: str | None = None) -> None:
        """With a `task`, all requests are one run, whose answer comes from the program."""
        self._agent, self._task = agent, task
        self._model, self._clock = Model(agent.backend, "auto"), Clock(agent.budget.seconds)
        self._most, self._mentioned = most_steps, set[str]()
        self._exchange: Exchange | None = None
        self._raw: RawReply | None = None  # while it streams

    async def events(self, news: Callable[[], Awaitable[News]]) -> ev.Events:
        async with aclosing(self._to_the_end(news)) as events:
            async for event in events:
                self._agent.history.record(event)
                yield event

    async def _to_the_end(self, news: Callable[[], Awaitable[News]]) -> ev.Events:
        self._transcript = Transcript(self._agent.history, self._model.names, self._most)
        outcome: str | Stop | None
        cancelled = None
        try:
            if self._task is not None:
                yield self._transcript.start(self._task)
            while not isinstance(item := await self._clock.wait(news()), Ended):
                if isinstance(item, str):
                    yield ev.Notice(0, redact(item), "output")
                    continue
                async with aclosing(self._pass_on(item)) as events:
                    async for event in events:
                        yield event
            outcome = item.outcome
        except Stop as stop:
            outcome = stop
        except asyncio.CancelledError as error:
            outcome, cancelled = Stop("Stopped.", "cancelled"), error
        finally:
            if self._exchange:
                self._exchange.settle(BackendError("mini-agent has stopped the run."))
        for event in self._ending(outcome):
            yield event
        if cancelled:
            raise cancelled

    def _ending(self, outcome: str | Stop | None) -> Iterator[ev.Event]:
        run, raw = self._agent.history.run, self._raw
        if raw and raw.text and run.prompt:
            yield raw.usage(run.prompt.tokens, self._model.info)
            yield ev.Notice(raw.step, raw.text, "partial")
        if outcome is None:
            code = "".join(str(action.args.get("code", "")) for action in run.pending())
            handed_over = re.search(r"final_answer\(.*\)", code)
            outcome = handed_over[0] if handed_over else Stop(NO_ANSWER)
            if not self._transcript.is_open:
                return
        if isinstance(outcome, str) and not run.steps:
            outcome = Stop(f"The model was never asked. The answer was: {outcome}")
        if self._transcript.is_open:
            yield from self._transcript.end(outcome)
        else:
            yield ev.Notice(0, str(outcome), "warning")

    async def _pass_on(self, exchange: Exchange) -> ev.Events:
        self._exchange, transcript, agent = exchange, self._transcript, self._agent
        for event in transcript.news(request := exchange.request, one_run=self._task is not None):
            yield event
        if stop := agent.budget.spent(agent.history.run):
            raise stop
        if ignored := [name for name in exchange.ignored if name not in self._mentioned]:
            self._mentioned.update(ignored)
            yield ev.Notice(0, f"Not passed on to the model: {', '.join(ignored)}.", "warning")
        decision = await decide(agent.hook, Pause(step := transcript.step), self._clock)
        if decision.hint:
            request = replace(request, messages=(*request.messages, Message("user", decision.hint)))
            yield ev.Hint(step, decision.hint, "person")
        try:
            info = await self._describe()
            yield (prompt := transcript.prompt(request, info.window))
            raw = self._raw = RawReply(step, request, Text())
            reply = agent.backend.complete(request)
            person = info.author == "person"
            async with aclosing(pieces_of(reply, self._clock, None, person=person)) as pieces:
                async for piece in pieces:
                    for delta in raw.add(piece):
                        yield delta
        except BackendError as error:
            self._raw = None
            exchange.settle(error)
            yield ev.Notice(step, redact(f"The program is told: {error}"), "retry")
            return
        self._raw = None
        yield (usage := raw.usage(prompt.tokens, info))
        for event in self._hand_over(raw, usage, exchange):
            yield event

    async def _describe(self) -> ModelInfo:
        info = await self._model.describe(self._clock)
        if self._agent.budget.cost is not None and not info.priced:
            raise Stop(NO_PRICE, "error")
        return info

    def _hand_over(self, raw: RawReply, usage: ev.Usage, exchange: Exchange) -> Iterator[ev.Event]:
        """Not every backend obeys a stop sequence, so the reply is cut here too."""
        request, history = raw.request, self._agent.history
        end = min((at for stop in request.stop if (at := raw.text.find(stop)) >= 0), default=None)
        text, calls, cut = raw.text[:end], raw.calls, raw.text[end:] if end is not None else ""
        sent = ev.Reply(raw.step, text, cut, tuple(map(vars, calls)))
        if request.tools and not calls:
            text, calls = replies.as_native(text, request)
        meant = replies.meaning(text, calls, request)
        thought = "\n\n".join(filter(None, (raw.reasoning.strip(), meant.thought)))
        yield from self._transcript.reply(sent, replace(meant, thought=thought))
        ids = [*history.run.steps[-1].actions] or [f"call_{len(history.events)}"]
        calls = tuple(replace(call, id=id) for call, id in zip(calls, ids, strict=False))
        exchange.settle(Said(text, calls, usage, raw.done.finish == "length"))
        if meant.answer is not None and self._task is None:
            yield from self._transcript.end(meant.answer)
