"""The page as the controller's front end. Every tab shows the same conversation."""

import asyncio
from pathlib import Path
from typing import Any

from agent import events as ev
from agent.files import InputError
from agent.text import clip, encodable
from tools.host import Form
from tui import demos
from tui.session import backends, served
from tui.session.attachments import Attached
from tui.session.controller import NO_MODEL, Controller, NotNow
from tui.session.frontend import Frontend
from tui.session.questions import Answer, Question
from tui.settings import Choice
from tui.web.feed import Feed
from tui.web.markup import shown

WAYS_FORWARD = (
    "Play a demo, or choose a model. If none is listed, run `mini-agent models pull`, or start "
    "Ollama, llama.cpp or LM Studio, and reload this page."
)


class Driver(Frontend):
    def __init__(self, controller: Controller) -> None:
        self.controller, self.feed, self.audience = controller, Feed(), Feed()
        self.backends: dict[str, Choice] = {}  # by name, which is all that the browser sends
        self.backend = ""  # the one that the page selects
        self.traces: dict[str, Path] = {}  # by id: those that were written here
        self._asked = 0  # questions so far; the number of each is its id
        self._waiting: tuple[Question, asyncio.Future[Answer]] | None = None
        self._forms = 0  # likewise
        self._form: tuple[Form, asyncio.Future[dict[str, Any] | None]] | None = None
        self._begun = asyncio.Event()
        controller.frontend, controller.pace = self, controller.settings.pace

    async def find_backends(self) -> None:
        controller = self.controller
        found = backends.at_hand(controller.settings, await controller.discover())
        found = [entry for entry in found if entry.choice.backend != "human"]
        # A tab that is already open may offer one that has gone, so none is taken out.
        self.backends |= {entry.name: entry.choice for entry in found}
        if self.backends.get(self.backend, Choice()).backend == "replay":
            self.backend = found[0].name
            if not controller.running:
                controller.session.start_warming(found[0].choice)

    # What the page calls. `controls.py` makes a route of each.

    async def run(self, task: str, backend: str) -> None:
        self._use(backend)
        if not self.controller.can_answer:
            raise InputError(f"{NO_MODEL} {WAYS_FORWARD}")
        full = await served.expanded(encodable(task), Attached(), self.controller.toolbox)
        await self._until_begun(self.controller.run(*full))

    async def demo(self, name: str) -> None:
        await self._until_begun(self.controller.play(demos.load(name)))

    async def resume(self, backend: str) -> None:
        # A demo goes on with its script, and spends no money.
        if self.controller.can_go_on and not self.controller.conversation.demo:
            self._use(backend)
        await self._until_begun(self.controller.go_on())

    async def new(self) -> None:
        self.controller.new()
        self.show_state()

    async def stop(self) -> None:
        self.controller.cancel()

    async def decide(self, question: int, verdict: str, note: str) -> None:
        if not self._waiting or question != self._asked or self._waiting[1].done():
            raise NotNow("That question has already been answered.")
        note = encodable(note).strip()
        answers = {
            "allow": Answer("allow", hint=note),
            "always": Answer("always", hint=note),
            "like_this": Answer("like_this", hint=note),
            "deny": Answer("deny", note),
        }
        if verdict not in answers:
            raise InputError("The verdict must be allow, always, like_this or deny.")
        self._waiting[1].set_result(answers[verdict])

    async def send_form(self, form: int, entries: dict[str, Any]) -> None:
        asked, result = self._open_form(form)
        try:
            texts = {
                field.name: encodable(str(entries.get(field.name, ""))) for field in asked.fields
            }
            result.set_result(asked.read(texts))
        except ValueError as error:
            raise InputError(str(error)) from None

    async def decline_form(self, form: int) -> None:
        self._open_form(form)[1].set_result(None)

    def _open_form(self, id: int) -> tuple[Form, asyncio.Future[dict[str, Any] | None]]:
        if not self._form or id != self._forms or self._form[1].done():
            raise NotNow("That form has already been answered.")
        return self._form

    async def aclose(self) -> None:
        await self.controller.aclose()
        self.feed.close()
        self.audience.close()

    def _use(self, backend: str) -> None:
        self.controller.check_idle()
        if backend not in self.backends:
            raise InputError(f"There is no backend {clip(backend, 80)!r}. Choose one of the list.")
        self.backend = backend
        self.controller.use(self.backends[backend])

    async def _until_begun(self, run: asyncio.Task[None]) -> None:
        """Return once the run has begun, or raise what kept it from beginning."""
        self._begun = begun = asyncio.Event()
        run.add_done_callback(lambda task: begun.set())
        await begun.wait()
        if run.done() and not run.cancelled():
            run.result()

    # What the controller calls

    def show(self, event: ev.Event) -> None:
        self._begun.set()
        self.feed.publish(event)
        self.audience.publish(event)
        if isinstance(event, ev.RunEnd) and (writer := self.controller.branch.writer):
            self.traces[writer.id] = writer.path
            self.feed.publish({"type": "trace", "id": writer.id})

    def show_branch(self) -> None:
        self.feed.clear()
        self.audience.clear()

    def show_state(self) -> None:
        asked: dict[str, object] | None = None
        if self._waiting:
            question = self._waiting[0]
            asked = {"id": self._asked, "approval": question.approval}
            asked |= {"title": question.title, "preview": question.preview}
            asked |= {"command": question.command, "always": question.always}
        state = {"busy": self.controller.running, "resumable": self.controller.can_go_on}
        self.feed.publish({"type": "state", "question": asked, "form": self._shown_form(), **state})

    def _shown_form(self) -> dict[str, object] | None:
        if self._form is None:
            return None
        form = self._form[0]
        texts = {"title": shown(form.title), "message": shown(form.message)}
        return {"id": self._forms, **texts, "fields": list(map(vars, form.fields))}

    async def fill(self, form: Form) -> dict[str, Any] | None:
        self._forms += 1
        self._form = form, asyncio.get_running_loop().create_future()
        self.show_state()
        try:
            return await self._form[1]
        finally:
            self._form = None
            self.show_state()

    async def ask(self, question: Question) -> Answer:
        self._asked += 1
        self._waiting = question, asyncio.get_running_loop().create_future()
        self.show_state()
        try:
            return await self._waiting[1]
        finally:
            self._waiting = None
            self.show_state()
