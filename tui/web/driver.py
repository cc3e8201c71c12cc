"""One conversation, driven from a browser. Every tab shows it, and it has one run at a time."""

import asyncio
import contextlib
from dataclasses import dataclass
from pathlib import Path

from agent import Decision, Pause
from agent import events as ev
from agent.files import InputError
from agent.text import call_text, clip, valid
from tui import demos
from tui.backends import embedded_choices, label, local_servers, settled
from tui.cards import backend_text
from tui.safe import exposed
from tui.session import NO_MODEL, Events, Session
from tui.settings import Choice
from tui.web.feed import Feed

REPLAY = "replay: demos only"
WAYS_FORWARD = (
    "Play a demo, or choose a model. If none is listed, run `mini-agent models pull`, or start "
    "Ollama, llama.cpp or LM Studio, and reload this page."
)


class Conflict(InputError):
    """The page asked for something that it was too late or too early for."""


@dataclass
class _Question:
    id: int
    pause: Pause
    why: str | None
    decision: asyncio.Future[Decision]


class Driver:
    def __init__(self, session: Session) -> None:
        self.session, self.feed, self.audience = session, Feed(), Feed()
        self.backends: dict[str, Choice] = {}  # by name, which is all that the browser sends
        self.backend = ""
        self.traces: dict[str, Path] = {}  # by id: those that were written here
        self._run: asyncio.Task[None] | None = None
        self._question: _Question | None = None
        self._questions = 0
        self._branch = session.branch  # the one on the page
        session.ask, session.pace = self._ask, session.settings.pace
        session.listeners.append(self._publish)

    async def find_backends(self) -> None:
        settings = self.session.settings
        servers = await local_servers(settings)
        own = settled(settings, servers)
        found: dict[str, Choice] = {}
        if settings.chosen:
            found[self._name(own)] = own
        for server in servers:
            for model in server.models or ("",):
                local = settings.local(server.url, model)
                name = backend_text(server.kind, model)
                found[f"{name} ({server.url})" if name in found else name] = local
        for choice in embedded_choices(settings):
            found.setdefault(self._name(choice), choice)
        found.setdefault(self._name(Choice()), Choice())  # so a paid model is never the default
        for name, choice in settings.profiles.items():
            if choice.backend != "human":
                found[f"profile {name}"] = choice
        for name in settings.keys:
            found.setdefault(self._name(choice := settings.choose(name)), choice)
        self.backends |= found  # a tab that is already open may offer one that has gone
        if self.backend in ("", REPLAY):
            self.backend = next(iter(found))
            if not self._run and found[self.backend].backend == "embedded":
                self.session.use(found[self.backend])
                self.session.warm_up_in_background()

    def _name(self, choice: Choice) -> str:
        if choice.backend != "replay":
            return label(choice)
        script = self.session.settings.script
        return backend_text("replay", script.name) if script else REPLAY

    async def run(self, task: str, backend: str) -> None:
        self._use(backend)
        if not self.session.can_answer:
            raise InputError(f"{NO_MODEL} {WAYS_FORWARD}")
        await self._start(self.session.run(valid(task)))

    async def demo(self, name: str) -> None:
        self._idle()
        await self._start(self.session.play(demos.load(name), built_in=True))

    async def resume(self, backend: str) -> None:
        self._idle()
        if not self._resumable():
            raise Conflict("There is no unfinished run to go on with. Give a new task.")
        if self.session.is_demo:
            self.session.use(Choice())  # it goes on with its script, and spends no money
        else:
            self._use(backend)
        await self._start(self.session.resume())

    async def new(self) -> None:
        self._idle()
        self.session.new()
        self._clear()

    async def stop(self) -> None:
        if self._run and not self._run.cancelling():
            self._run.cancel()

    async def decide(self, question: int, verdict: str, note: str) -> None:
        asked, note = self._question, valid(note).strip()
        if not asked or asked.id != question or asked.decision.done():
            raise Conflict("That question has already been answered.")
        if verdict not in ("allow", "always", "deny"):
            raise InputError("The verdict must be allow, always or deny.")
        if verdict == "always" and asked.pause.action:
            self.session.toolbox.allowed.add(asked.pause.action.tool)
        denied = verdict == "deny"
        asked.decision.set_result(Decision(False, note) if denied else Decision(hint=note))

    async def aclose(self) -> None:
        await self.stop()
        if self._run:
            await asyncio.wait([self._run])
        self.feed.close()
        self.audience.close()
        await self.session.close()

    def _idle(self) -> None:
        if self._run:
            raise Conflict("A run is under way. Wait for it, or stop it.")

    def _use(self, backend: str) -> None:
        self._idle()
        if backend not in self.backends:
            raise InputError(f"There is no backend {clip(backend, 80)!r}. Choose one of the list.")
        self.backend = backend
        self.session.use(self.backends[backend])

    async def _start(self, events: Events) -> None:
        """Return once the run has begun, or raise what kept it from beginning."""
        begun = asyncio.Event()

        async def run() -> None:
            async with contextlib.aclosing(events):
                async for _ in events:
                    begun.set()

        def ended(task: asyncio.Task[None]) -> None:
            self._run = None
            self._tell()
            begun.set()

        self._run = task = asyncio.create_task(run())
        task.add_done_callback(ended)
        self._tell()
        await begun.wait()
        if task.done() and not task.cancelled():
            task.result()

    def _publish(self, event: ev.Event) -> None:
        if self._branch is not self.session.branch:
            self._clear()
        self.feed.publish(event)
        self.audience.publish(event)
        if isinstance(event, ev.RunEnd) and (writer := self.session.branch.writer):
            self.traces[writer.id] = writer.path
            self.feed.publish({"type": "trace", "id": writer.id})

    def _clear(self) -> None:
        self._branch = self.session.branch
        self.feed.clear()
        self.audience.clear()
        self._tell()

    def _resumable(self) -> bool:
        events = self.session.branch.events
        spent = ("answered", "token_budget", "cost_budget")
        return bool(events) and getattr(events[-1], "reason", "answered") not in spent

    async def _ask(self, pause: Pause, why: str | None) -> Decision:
        self._questions += 1
        decision = asyncio.get_running_loop().create_future()
        self._question = question = _Question(self._questions, pause, why, decision)
        self._tell()
        try:
            return await question.decision
        finally:
            self._question = None
            self._tell()

    def _tell(self) -> None:
        question = self._question and _worded(self._question)
        state = {"busy": bool(self._run), "question": question, "resumable": self._resumable()}
        self.feed.publish({"type": "state", **state})


def _worded(question: _Question) -> dict[str, object]:
    pause, action = question.pause, question.pause.action
    title, preview = f"{question.why}. Ask the model for step {pause.step}?", ""
    if action:
        title = f"Allow {action.tool}?" if pause.needs_approval else f"{question.why}. Run it?"
        preview = pause.preview or call_text(action.tool, action.args)
    texts = {"title": exposed(title), "preview": exposed(preview)}
    return {"id": question.id, "approval": pause.needs_approval, **texts}
