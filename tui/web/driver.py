"""The page as the controller's front end. Every tab shows the same conversation and choices."""

import asyncio
import itertools
import time
from pathlib import Path

from agent import events as ev
from agent.conversation import trace
from agent.support.files import InputError
from agent.support.text import clip
from agent.support.threads import in_thread
from tools.host import Form
from tui import demos
from tui.session import forks
from tui.session.assembly import backends
from tui.session.controller import Controller, NotNow, check_task
from tui.session.conversations import traces
from tui.session.conversations.conversation import Conversation
from tui.session.typed import commands, tasks
from tui.settings import Choice
from tui.web.asking import Asking, editor_for
from tui.web.feed import Feed
from tui.web.markup import diff_html, shown
from tui.web.view import Change, Shows

MOST = 50  # earlier conversations of each kind
Entry = dict[str, str]
# The page itself carries these out.
COMMANDS = ["undo", "redo", "diff", "reveal", "find", "edit", "export", "clear", "model"]
WAYS_FORWARD = (
    "Play a demo, or choose a model. If none is listed, run `mini-agent models pull`, or start "
    "Ollama, llama.cpp or LM Studio, and reload this page."
)


class Earlier:
    """The conversations that the page can go back to: those that it put away, then the traces."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Conversation, traces.Listed]] = {}  # these need no trace
        self._paths: dict[str, Path] = {}  # of the traces that were listed
        self._numbers = itertools.count(1)

    def put_away(self, conversation: Conversation) -> Entry | None:
        if not (branch := conversation.branch).events:
            return None
        turns = [e.to_dict() for e in branch.events if isinstance(e, ev.RunStart | ev.RunEnd)]
        id, header = f"kept-{next(self._numbers)}", branch.about or {"workspace": "demo"}
        item = traces.Listed(Path(id), time.time(), header, turns, False)
        self._kept = dict([*self._kept.items(), (id, (conversation, item))][-MOST:])
        return _entry(item)

    async def listed(self, current: Conversation, query: str) -> list[Entry]:
        """The newest first. A trace of a conversation that is at hand is left out."""
        kept = [*reversed(self._kept.values())]
        branches = (b for c in (current, *(c for c, _ in kept)) for b in c.branches)
        at_hand = {id for branch in branches for id in (branch.id, branch.parent)}
        stored = await in_thread(traces.listed, None if query else MOST + len(at_hand))
        self._paths |= {item.path.stem: item.path for item in stored}
        found = [item for _, item in kept] + [i for i in stored if i.path.stem not in at_hand]
        return [_entry(item) for item in found if item.matches(query)][: 2 * MOST]

    def take(self, id: str) -> Conversation | Path:
        if found := self._kept.pop(id)[0] if id in self._kept else self._paths.get(id):
            return found
        raise InputError("That conversation is open already, or is gone. Choose one of the list.")


def _entry(item: traces.Listed) -> Entry:
    return {"id": item.path.stem, "title": shown(clip(item.title, 100)), "about": shown(item.about)}


class Driver(Asking):
    def __init__(self, controller: Controller, *, share_requests: bool = False) -> None:
        super().__init__()
        self.controller = controller
        self.feed = Feed(Shows(requests=True, private=True))
        self.audience = controller.audience = Feed(Shows(requests=share_requests))
        self.earlier = Earlier()
        self.backends: dict[str, Choice] = {}  # by name, which is all that the browser sends
        self.backend = ""  # the one that answers the next task
        self._shown = controller.conversation
        self._away: Entry | None = None  # the conversation that this one has replaced
        self._state: Change = {}  # as the page last got it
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
        self.show_state()

    # What the page calls. `controls.py` has the routes.

    async def choose(self, backend: str) -> None:
        self.controller.check_idle()
        if backend not in self.backends:
            raise InputError(f"There is no backend {clip(backend, 80)!r}. Choose one of the list.")
        self.backend = backend

    async def run(self, task: str, backend: str) -> None:
        check_task(task)
        if refusal := tasks.unknown_command(task, COMMANDS, self.controller.toolbox):
            raise InputError(refusal)
        if self.controller.inbox.open:
            self.controller.inbox.add(task)
            return
        await self._use(backend)
        self.controller.responder.check(WAYS_FORWARD)
        full = await tasks.expanded(task, self.controller.toolbox)
        self._away = None
        await self._until_begun(self.controller.run(*full))

    async def suggest(self, text: str) -> list[tasks.Suggestion]:
        commands = dict.fromkeys(COMMANDS, "")
        return await in_thread(tasks.suggestions, text, commands, self.controller.toolbox)

    async def options(self) -> dict[str, str]:
        """The demos. A page that loads also has the backends looked for again."""
        await self.find_backends()
        return demos.titles()

    async def conversations(self, query: str) -> list[Entry]:
        return await self.earlier.listed(self.controller.conversation, query)

    async def demo(self, name: str) -> None:
        await self._until_begun(self.controller.play(demos.load(name)))

    async def resume(self, backend: str) -> None:
        # A demo goes on with its script, and spends no money, until that has no reply left.
        conversation = self.controller.conversation
        replay = conversation.demo and self.controller.responder.replay(conversation)
        if self.controller.can_go_on and not (replay and replay.position < len(replay.replies)):
            await self._use(backend)
        await self._until_begun(self.controller.go_on())

    async def reopen(self, id: str) -> None:
        self.controller.check_idle()
        if isinstance(found := self.earlier.take(id), Path):
            opened = await in_thread(trace.read, found)
            self.controller.open(opened)
            self.tell(opened.warning)
        else:
            self.controller.take_up(found)

    async def auto(self, on: bool) -> None:
        self.controller.toolbox.approvals.auto = on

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

    async def branch(self, number: int) -> None:
        branches = self.controller.conversation.branches
        if number not in range(len(branches)):
            raise InputError("There is no such branch. Choose one of the list.")
        await forks.switch(self.controller, branches[number])

    async def diff(self) -> list[str]:
        """As HTML, one file each."""
        diffs = await self.controller.undo.diff(self.controller.branch.events)
        return [diff_html(shown(text)) for text in diffs]

    async def editing(self, card: str) -> dict[str, str]:
        return editor_for(forks.edit(self.controller, self._event(card)))

    async def fork(self, card: str, text: str) -> None:
        controller, old = self.controller, self._event(card)
        if isinstance(old, ev.RunStart) or not controller.conversation.demo:
            controller.use(self.backends[self.backend])  # a demo's steps spend no money unasked
        new = forks.edit(controller, old).read(text)
        await self._until_begun(await forks.run_edited(controller, old, new))

    def _event(self, card: str) -> forks.Editable:
        if event := self.feed.view.editable.get(card):
            return event
        raise NotNow("That card is no longer part of this conversation.")

    async def _use(self, backend: str) -> None:
        await self.choose(backend)
        self.controller.use(self.backends[backend])

    async def _until_begun(self, run: asyncio.Task[None]) -> None:
        """Return once the run has begun, or raise what kept it from beginning."""
        self._begun = begun = asyncio.Event()
        run.add_done_callback(lambda task: begun.set())
        await begun.wait()
        if run.done() and not run.cancelled():
            run.result()

    async def aclose(self) -> None:
        await self.controller.aclose()
        self.feed.close()
        self.audience.close()

    # What the controller calls

    def show(self, event: ev.Event) -> None:
        self._begun.set()
        self.feed.publish(event)

    def show_branch(self) -> None:
        if (conversation := self.controller.conversation) is not self._shown:
            self._away, self._shown = self.earlier.put_away(self._shown), conversation
        self.feed.clear()
        self._state = {}
        self.show_state()
        for event in conversation.branch.events:
            self.feed.publish(event)

    def show_state(self) -> None:
        controller = self.controller
        branches = controller.conversation.branches
        state = self.waiting() | {
            "type": "state",
            "busy": controller.running,
            "resumable": controller.can_go_on,
            "news": controller.news,
            "hint": controller.inbox.hint,
            "backends": list(self.backends),
            "backend": self.backend,
            "stepping": controller.breakpoints.stepping_now,
            "auto": controller.toolbox.approvals.auto,
            "breakpoints": ", ".join(controller.breakpoints.points),
            "branches": [branch.label for branch in branches],
            "branch": branches.index(controller.branch),
            "away": self._away,
        }
        if state != self._state:
            self._state = state
            self.feed.publish(state)

    def tell(self, text: str, *, problem: bool = False, label: str = "Notice") -> None:
        if text:
            self.feed.publish(ev.Notice(0, text, "warning"))

    async def confirm(self, question: str, details: str) -> bool:
        agreed = await self.controller.toolbox.host.fill(Form(question, details)) is not None
        self.controller.check_idle()  # another tab may have started a run
        return agreed
