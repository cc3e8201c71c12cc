"""The page as the controller's front end. Every tab shows the same conversation."""

import asyncio
from pathlib import Path

from agent import events as ev
from agent.files import InputError
from agent.text import clip, encodable
from tui import demos
from tui.session import backends
from tui.session.controller import NO_MODEL, Controller, NotNow
from tui.session.frontend import Frontend
from tui.session.questions import Answer, Question
from tui.settings import Choice
from tui.web.feed import Feed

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
        await self._until_begun(self.controller.run(encodable(task)))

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
        self.feed.publish({"type": "state", "question": asked, **state})

    async def ask(self, question: Question) -> Answer:
        self._asked += 1
        self._waiting = question, asyncio.get_running_loop().create_future()
        self.show_state()
        try:
            return await self._waiting[1]
        finally:
            self._waiting = None
            self.show_state()
