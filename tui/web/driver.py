"""The page as the controller's front end. Every tab shows the same conversation and choices."""

import asyncio
from pathlib import Path

from agent import events as ev
from agent.conversation import trace
from agent.support.files import InputError
from agent.support.text import clip, encodable
from agent.support.threads import in_thread
from tools.host import Form
from tui import demos
from tui.session.assembly import backends
from tui.session.controller import Controller, check_task
from tui.session.frontend import Frontend
from tui.session.pausing.questions import Answer, Question
from tui.session.typed import commands, tasks
from tui.settings import Choice
from tui.web.asking import Asking, Entries
from tui.web.earlier import Earlier, Entry
from tui.web.feed import Feed
from tui.web.markup import shown
from tui.web.view import Change, Shows

COMMANDS = ["undo", "redo", "diff", "reveal"]  # that the page sends to routes of their own
WAYS_FORWARD = (
    "Play a demo, or choose a model. If none is listed, run `mini-agent models pull`, or start "
    "Ollama, llama.cpp or LM Studio, and reload this page."
)


class Driver(Frontend):
    def __init__(self, controller: Controller, *, share_requests: bool = False) -> None:
        self.controller = controller
        self.feed = Feed(Shows(requests=True, private=True))
        self.audience = controller.audience = Feed(Shows(requests=share_requests))
        self.asking, self.earlier = Asking(self.show_state), Earlier()
        self.backends: dict[str, Choice] = {}  # by name, which is all that the browser sends
        self.backend = ""  # the one that answers the next task
        self.traces: dict[str, Path] = {}  # by id: those that were written or opened here
        self._shown = controller.conversation
        self._away: Entry | None = None  # the conversation that this one has replaced
        self._setup: Change = {}  # as the page last got it
        self._begun = asyncio.Event()
        controller.frontend, controller.responder.pace = self, controller.settings.pace

    async def find_backends(self) -> None:
        controller = self.controller
        found = backends.at_hand(controller.settings, await controller.responder.discover())
        found = [entry for entry in found if entry.choice.backend != "human"]
        # A tab that is already open may offer one that has gone, so none is taken out.
        self.backends |= {entry.name: entry.choice for entry in found}
        if self.backends.get(self.backend, Choice()).backend == "replay":
            self.backend = found[0].name
            if not controller.running:
                controller.session.start_warming(found[0].choice)
        self.show_setup()

    # What the page calls. `controls.py` makes a route of each.

    async def choose(self, backend: str) -> None:
        self.controller.check_idle()
        if backend not in self.backends:
            raise InputError(f"There is no backend {clip(backend, 80)!r}. Choose one of the list.")
        self.backend = backend
        self.show_setup()

    async def run(self, task: str, backend: str) -> None:
        check_task(task)
        if refusal := tasks.unknown_command(task, COMMANDS, self.controller.toolbox):
            raise InputError(refusal)
        if self.controller.inbox.open:
            self.controller.inbox.add(encodable(task))
            return
        await self._use(backend)
        self.controller.responder.check(WAYS_FORWARD)
        full = await tasks.expanded(encodable(task), self.controller.toolbox)
        self._away = None
        await self.until_begun(self.controller.run(*full))

    async def demo(self, name: str) -> None:
        await self.until_begun(self.controller.play(demos.load(name)))

    async def resume(self, backend: str) -> None:
        # A demo goes on with its script, and spends no money, until that has no reply left.
        conversation = self.controller.conversation
        replay = conversation.demo and self.controller.responder.replay(conversation)
        if self.controller.can_go_on and not (replay and replay.position < len(replay.replies)):
            await self._use(backend)
        await self.until_begun(self.controller.go_on())

    async def new(self) -> None:
        self.controller.new()
        self.show_state()

    async def reopen(self, id: str) -> None:
        self.controller.check_idle()
        if isinstance(found := self.earlier.take(id), Path):
            opened = await in_thread(trace.read, found)
            self.traces[opened.id] = found
            self.controller.open(opened)
            self.tell(opened.warning)
        else:
            self.controller.take_up(found)
        self.show_state()

    async def stop(self) -> None:
        self.controller.cancel()

    async def auto(self, on: bool) -> None:
        self.controller.toolbox.approvals.auto = on
        self.show_setup()

    async def reveal(self, path: str) -> None:
        self.tell(commands.reveal(path))

    async def jobs(self) -> list[dict[str, object]]:
        jobs = self.controller.toolbox.jobs()
        return [
            {"id": j.pid, "title": shown(j.title), "about": shown(j.last_lines(1))} for j in jobs
        ]

    async def stop_job(self, id: int) -> None:
        for job in self.controller.toolbox.jobs():
            if job.pid == id:
                job.stop()

    async def _use(self, backend: str) -> None:
        await self.choose(backend)
        self.controller.use(self.backends[backend])

    # What the `Debugger` needs too

    def tell(self, text: str) -> None:
        if text:
            self.feed.publish(ev.Notice(0, text, "warning"))

    async def until_begun(self, run: asyncio.Task[None]) -> None:
        """Return once the run has begun, or raise what kept it from beginning."""
        self._begun = begun = asyncio.Event()
        run.add_done_callback(lambda task: begun.set())
        await begun.wait()
        if run.done() and not run.cancelled():
            run.result()

    def show_setup(self) -> None:
        controller = self.controller
        branches = controller.conversation.branches
        setup = {
            "type": "setup",
            "backends": list(self.backends),
            "backend": self.backend,
            "stepping": controller.breakpoints.stepping_now,
            "auto": controller.toolbox.approvals.auto,
            "breakpoints": ", ".join(controller.breakpoints.points),
            "branches": [branch.label for branch in branches],
            "branch": branches.index(controller.branch),
            "away": self._away,
        }
        if setup != self._setup:
            self._setup = setup
            self.feed.publish(setup)

    async def aclose(self) -> None:
        await self.controller.aclose()
        self.feed.close()
        self.audience.close()

    # What the controller calls

    def show(self, event: ev.Event) -> None:
        self._begun.set()
        self.feed.publish(event)
        if isinstance(event, ev.RunEnd):
            if writer := self.controller.branch.writer:
                self.traces[writer.id] = writer.path
            if event.trace in self.traces:
                self.feed.publish({"type": "trace", "id": event.trace})

    def show_branch(self) -> None:
        if (conversation := self.controller.conversation) is not self._shown:
            self._away, self._shown = self.earlier.put_away(self._shown), conversation
        self.feed.clear()
        self._setup = {}
        self.show_setup()
        for event in conversation.branch.events:
            self.show(event)

    def show_state(self) -> None:
        self.show_setup()
        state = {"busy": self.controller.running, "resumable": self.controller.can_go_on}
        hint = self.controller.inbox.hint
        self.feed.publish({"type": "state", **self.asking.state(), **state, "hint": hint})

    async def fill(self, form: Form) -> Entries | None:
        return await self.asking.form.ask(form)

    async def ask(self, question: Question) -> Answer:
        answer = await self.asking.question.ask(question)
        asyncio.get_running_loop().call_soon(self.show_setup)  # the answer may turn auto mode on
        return answer
