"""The app as the controller's front end: it shows a run, and offers what can come next."""

import asyncio
import gc
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from textual.worker import Worker

from agent import events as ev
from agent.backends import Request
from agent.files import InputError
from agent.text import clip
from agent.threads import in_thread
from tools.host import Form
from tui.app import pauses
from tui.app.screens.dialog import result_of
from tui.app.screens.view import View
from tui.app.widgets import drawing
from tui.present.safe import inert
from tui.session.assembly import backends, downloads
from tui.session.controller import NO_MODEL
from tui.session.conversations.conversation import Watched
from tui.session.frontend import Frontend
from tui.session.pausing.questions import Answer, Question
from tui.session.typed import tasks
from tui.settings import Choice

MOST_OFFERED = {"server": 2, "embedded": 1, "hosted": 2}  # backends of each kind, on one key each


class Runner(Frontend):
    def __init__(self, screen: View) -> None:
        self.screen, self.controller = screen, screen.controller
        self.controller.frontend = self
        self._streamed = False

    # What the controller calls

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta) and not self._streamed:
            self._streamed = True
            gc.freeze()  # a collection over the SDK's many objects would stall the text
        if self.screen.is_attached:
            self.screen.show(event)

    def show_branch(self) -> None:
        self.screen.show_branch()

    def show_state(self) -> None:
        if self.screen.is_attached:
            self.screen.sync()

    def show_progress(self, line: str) -> None:
        self.screen.busy(line)

    async def ask(self, question: Question) -> Answer:
        return await pauses.ask(self.screen, question)

    async def fill(self, form: Form) -> dict[str, Any] | None:
        from tui.app.screens.form import FormScreen

        return await result_of(self.screen.app, FormScreen(form))

    async def ask_human(self, request: Request) -> str:
        return await pauses.ask_human(self.screen, request)

    # What the keys call

    def spawn(self, work: Coroutine[Any, Any, None]) -> Worker[None]:
        """Do something that may wait for the person. Bad input gets a message."""

        async def guarded() -> None:
            try:
                await work
            except InputError as error:
                self.screen.notify(inert(str(error)), severity="warning", timeout=8, markup=False)

        return self.screen.run_worker(guarded())

    def follow(self, run: asyncio.Task[None], *, offer_more: bool = True, task: str = "") -> None:
        """Watch a run that the controller has started. If it stops short, offer to go on."""

        async def until_it_ends() -> None:
            await asyncio.wait([run])
            if run.cancelled():
                return
            if isinstance(error := run.exception(), InputError):
                self.screen.tell(str(error), problem=True)
                if task and not self.screen.input.text:
                    self.screen.input.put(task)
                return
            run.result()  # a bug of ours must not pass unseen
            end = self.controller.history.run.end
            if offer_more and end and end.reason != "cancelled" and self.controller.can_go_on:
                await self._offer_more(end)

        self.screen.question.answer(None)
        self.screen.run_worker(in_thread(drawing.prepare))
        self.spawn(until_it_ends())

    async def submit(self, task: str) -> None:
        """Run a task. If nobody can answer it, it goes back into the input."""
        choice = None
        try:
            full, attached = await tasks.expanded(task, self.controller.toolbox)
            choice = await self._who_answers()
        finally:
            if choice is None:
                self.screen.input.put(task)
        if choice:
            await self.controller.stop()
            self.controller.use(choice)
            if not self.controller.branch.events:
                self.screen.deck.open([])
            self.follow(self.controller.run(full, attached), task=task)

    async def watch(self, program: Watched) -> asyncio.Task[None] | None:
        """Run a program, unless nobody is there to answer it."""
        await self.controller.stop()
        if program.backend is None:
            if (choice := await self._who_answers()) is None:
                return None
            self.controller.use(choice)
        self.follow(run := self.controller.watch(program))
        return run

    async def pick(self) -> Choice | None:
        from tui.app.screens.picker import Picker

        picker = Picker(self.controller.settings, self.controller.choice)
        choice = await result_of(self.screen.app, picker)
        return choice and await self._downloaded(choice)

    async def _who_answers(self) -> Choice | None:
        controller, settings = self.controller, self.controller.settings
        if not (
            controller.can_answer and (settings.backend_named or controller.servers is not None)
        ):
            await controller.discover()
        if controller.can_answer:
            return await self._downloaded(controller.choice)
        if not (settings.chosen or controller.servers) and backends.has_engine():
            return await self._downloaded(settings.choose("embedded"))
        self.screen.tell(f"{NO_MODEL} Choose who should; your task is kept.", label="No model")
        choice = await self._choose("Who should answer?", [], human=True)
        return choice if isinstance(choice, Choice) else None

    async def _downloaded(self, choice: Choice) -> Choice | None:
        """The choice, once its model is here. Or another choice, or none, if the person says so."""
        if (model := downloads.missing(choice)) is None:
            return choice
        await self.controller.stop()
        self.screen.tell(downloads.details(model), label="No model")
        answer = await self._choose(downloads.question(model), [("y", "download")], human=True)
        if answer != "y":
            return answer if isinstance(answer, Choice) else None
        self.screen.tell("Your task is kept, and runs when the model is ready.")
        await asyncio.wait([pull := self.controller.download(model)])
        if pull.cancelled():
            self.screen.tell("Stopped. The next download goes on from here.")
        elif isinstance(error := pull.exception(), InputError):
            self.screen.tell(str(error), problem=True, label="Download")
        else:
            pull.result()
            return replace(choice, model=model.name)
        return None

    async def _offer_more(self, end: ev.RunEnd) -> None:
        replay = self.controller.replay()
        if replay and replay.position >= len(replay.replies):
            choice = await self._choose("Go on with another backend?", [], human=True)
        else:
            steps = self.controller.steps_of_a_budget() or self.controller.agent.usual_steps
            more = f"{steps} more step{'s' * (steps > 1)}"
            offer = {"error": "try again", "timeout": "more time"}.get(end.reason, more)
            choice = await self._choose("Go on?", [("enter", offer)], human=False)
        if isinstance(choice, Choice):
            self.controller.use(choice)
        if choice:
            self.follow(self.controller.go_on(retry=end.reason == "error" and choice == "enter"))

    async def _choose(
        self, title: str, keys: list[tuple[str, str]], *, human: bool
    ) -> Choice | str | None:
        """Offer these keys and the other backends at hand. Nothing is sent anywhere unasked."""
        choices = {str(at): choice for at, choice in enumerate(self._others(), 1)}
        keys = [*keys, *((key, clip(backends.label(c), 30)) for key, c in choices.items())]
        if human:
            choices["h"] = Choice("human", "you")
            keys.append(("h", "be the model"))
        keys += [("o", "other backend"), ("esc", "not now")]
        key = await self.screen.question.ask(title, keys)
        return await self.pick() if key == "o" else choices.get(key or "", key)

    def _others(self) -> list[Choice]:
        current = self.controller.choice
        found = backends.at_hand(self.controller.settings, self.controller.servers or [])
        others = []
        for kind, most in MOST_OFFERED.items():
            others += [entry.choice for entry in found if entry.kind == kind][:most]
        if self.controller.replay() is None:
            return [c for c in others if (c.backend, c.model) != (current.backend, current.model)]
        return list(dict.fromkeys(others if current.backend == "replay" else [current, *others]))
