"""Drive a run in the app: show its events, and offer what can come next."""

import asyncio
import contextlib
import functools
import gc
from collections.abc import Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textual.worker import Worker

from agent import events as ev
from agent.backends import Replay
from agent.files import InputError
from agent.text import clip
from agent.threads import in_thread
from tui import downloads, pauses
from tui.backends import embedded_choices, has_engine, label, local_servers, settled
from tui.safe import inert
from tui.session import NO_MODEL, Events
from tui.settings import KEY_VARIABLES, Choice
from tui.widgets import drawing

if TYPE_CHECKING:
    from tui.screens.view import View

PATIENCE = 10  # seconds
MORE = ("max_iterations", "timeout", "stuck", "error")  # endings that can go on


class Runner:
    def __init__(self, screen: "View") -> None:
        self.screen, self.session = screen, screen.session
        self.session.ask = functools.partial(pauses.ask, screen)
        self.session.ask_human = functools.partial(pauses.ask_human, screen)
        self.session.progress = screen.busy
        self.local: list[Choice] = []  # models found on this machine
        self._task: asyncio.Task[None] | None = None
        self._warm = self._discovered = False

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def spawn(self, work: Coroutine[Any, Any, None]) -> Worker[None]:
        """Do something that may wait for the person. Bad input gets a message."""

        async def guarded() -> None:
            try:
                await work
            except InputError as error:
                self.screen.notify(inert(str(error)), severity="warning", timeout=8, markup=False)

        return self.screen.run_worker(guarded())

    async def start(self, events: Events) -> None:
        await self.stop()
        self.screen.question.answer(None)
        self._task = asyncio.create_task(self._follow(events))
        self._task.add_done_callback(self._finished)
        self.screen.run_worker(in_thread(drawing.prepare))
        self.screen.sync()

    def _finished(self, task: asyncio.Task[None]) -> None:
        if self.screen.is_attached:
            self.screen.sync()
            if not task.cancelled():
                self.screen.call_later(task.result)  # a bug of ours must not pass unseen

    async def stop(self) -> None:
        if self._task and self.running:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _follow(self, events: Events) -> None:
        event = None
        try:
            async with contextlib.aclosing(events):
                await self._wait_for_servers()
                async for event in events:
                    if isinstance(event, ev.Delta) and not self._warm:
                        self._warm = True
                        gc.freeze()  # the SDK is loaded; collecting over it would stall the text
                    if self.screen.is_attached:
                        self.screen.show(event)
        except InputError as error:
            self.screen.tell(str(error), problem=True)
        if isinstance(event, ev.RunEnd) and event.reason in MORE:
            self.spawn(self._offer_more(event))

    async def _wait_for_servers(self) -> None:
        """Give MCP servers a moment, so that a first task has their tools. Slow ones join later."""
        servers = self.session.toolbox.servers
        if servers and "starting" in servers.states.values() and not self.session.is_demo:
            self.screen.busy("waiting for MCP…")
            try:
                await asyncio.wait([asyncio.ensure_future(servers.ready())], timeout=PATIENCE)
            finally:
                self.screen.busy("")

    async def discover(self) -> None:
        session, settings = self.session, self.session.settings
        servers = await local_servers(settings)
        self.local = [settings.local(s.url, model) for s in servers for model in s.models]
        if session.choice is settings.choice:  # the person has not picked one since
            session.choice = await in_thread(settled, settings, servers)
        self._discovered = True

    async def submit(self, task: str) -> None:
        choice = None
        try:
            choice = await self._who_answers()
        finally:
            if choice is None:
                self.screen.input.put(task)
        if choice is None:
            return
        self.session.use(choice)
        if self.session.is_demo or not self.session.branch.events:
            self.screen.deck.open([])
        await self.start(self.session.run(task))

    async def _who_answers(self) -> Choice | None:
        session, settings = self.session, self.session.settings
        if not (session.can_answer and (self._discovered or "backend" in settings.origins)):
            await self.discover()
        if session.can_answer:
            return await self.downloaded(session.choice)
        if not (settings.chosen or self.local or embedded_choices(settings)) and has_engine():
            return await self.downloaded(settings.choose("embedded"))
        self.screen.tell(f"{NO_MODEL} Choose who should; your task is kept.", label="No model")
        choice = await self._choose("Who should answer?", [], human=True)
        return choice if isinstance(choice, Choice) else None

    async def downloaded(self, choice: Choice) -> Choice | None:
        """The choice, once its model is here. Or another choice, or none, if the person says so."""
        if (model := downloads.missing(choice)) is None:
            return choice
        await self.stop()
        self.screen.tell(downloads.details(model), label="No model")
        answer = await self._choose(downloads.question(model), [("y", "download")], human=True)
        if answer != "y":
            return answer if isinstance(answer, Choice) else None
        self.screen.tell("Your task is kept, and runs when the model is ready. Esc stops.")
        self._task = pull = asyncio.create_task(downloads.pull(model, self.screen.busy))
        self.screen.sync()
        await asyncio.wait([pull])
        if pull.cancelled():
            self.screen.tell("Stopped. The next download goes on from here.")
        elif isinstance(error := pull.exception(), InputError):
            self.screen.tell(str(error), problem=True, label="Download")
        else:
            pull.result()
            return replace(choice, model=model.name)
        return None

    async def _offer_more(self, end: ev.RunEnd) -> None:
        session, keys = self.session, []
        replay = session.agent.backend
        more_replies = isinstance(replay, Replay) and replay.position < len(replay.replies)
        over = session.replaying and not more_replies
        if not over:
            steps = session.agent.budget.iterations
            more = f"{steps} more step{'s' * (steps > 1)}"
            keys = [("enter", {"error": "try again", "timeout": "more time"}.get(end.reason, more))]
        choice = await self._choose(
            "Go on with another backend?" if over else "Go on?", keys, human=over
        )
        if isinstance(choice, Choice):
            session.use(choice)
        if choice:
            await self.go_on(retry=end.reason == "error" and choice == "enter")

    async def go_on(self, *, retry: bool = False) -> None:
        run = self.session.agent.history.run
        if self.running or not run.task or (run.steps and run.steps[-1].answer is not None):
            raise InputError("There is no stopped run to go on with.")
        left = run.max_iterations - len(run.steps)
        await self.start(self.session.resume(left if retry and left > 0 else None))

    async def _choose(
        self, title: str, keys: list[tuple[str, str]], *, human: bool
    ) -> Choice | str | None:
        """Offer these keys and the other backends at hand. Nothing is sent anywhere unasked."""
        settings, current = self.session.settings, self.session.choice
        ready = [
            *self.local[:2],
            *embedded_choices(settings)[:1],
            *(settings.choose(b) for b in KEY_VARIABLES if b in settings.keys),
        ]
        if self.session.replaying and current.backend != "replay":
            ready.insert(0, current)
        elif not self.session.replaying:
            ready = [c for c in ready if (c.backend, c.model) != (current.backend, current.model)]
        choices = {str(at): choice for at, choice in enumerate(dict.fromkeys(ready), 1)}
        keys = [*keys, *((key, clip(label(c), 30)) for key, c in choices.items())]
        if human:
            choices["h"] = Choice("human", "you")
            keys.append(("h", "be the model"))
        key = await self.screen.question.ask(
            title, [*keys, ("o", "other backend"), ("esc", "not now")]
        )
        return await self.screen.pick() if key == "o" else choices.get(key or "", key)
