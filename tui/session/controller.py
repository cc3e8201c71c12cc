"""Run a conversation. The app, the page and `run` all do that through this one class.

A front end calls `run`, `play` or `go_on`, each of which starts a task. The controller then calls
the front end back with each event and each question: see `frontend.py`. Who answers is in
`responder.py`, when a run waits in `pausing/`, and going back to an earlier step in `forks.py`.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from agent import Decision, Pause
from agent import events as ev
from agent.backends import Human, Replay
from agent.budget import Stop
from agent.conversation.history import History
from agent.conversation.protocol import READ_MORE
from agent.conversation.trace import Trace
from agent.keys import redact
from agent.support.files import InputError
from tools.host import HOST
from tui.present.cards import START_AFRESH
from tui.session.assembly import backends
from tui.session.assembly.session import Session
from tui.session.conversations import resuming
from tui.session.conversations.conversation import Branch, Conversation, Watched
from tui.session.conversations.script import Script
from tui.session.frontend import Audience, Frontend
from tui.session.pausing.questions import Answer, Breakpoints, Question, settle
from tui.session.responder import Responder
from tui.session.typed.attachments import LARGEST_TEXT, Attached, takes_images
from tui.session.typed.commands import report_of
from tui.session.typed.inbox import Inbox
from tui.session.undo import Undo
from tui.settings import Choice, Settings
from tui.settings.config import FLAG

T = TypeVar("T")
LONGEST_TASK = 200_000  # characters
LONG = 10  # seconds of work, after which the person may be looking elsewhere
OFF_SCRIPT = "This fork leaves the replay's script: its next reply was written for another history."


class NotNow(InputError):
    """It is too early or too late for what was asked."""


def check_task(task: str) -> None:
    if not task.strip():
        raise InputError("The task is empty. Say what the agent should do.")
    if len(task) > LONGEST_TASK:
        raise InputError(f"A task may have {LONGEST_TASK:,} characters. Put the rest in a file.")


class Controller:
    def __init__(self, settings: Settings, shared: "Controller | None" = None) -> None:
        """With `shared`, it uses that controller's backends, servers and tools."""
        self.settings = settings
        self.session: Session = Session(
            settings,
            self._hook,
            lambda line: self.frontend.show_progress(line),
            shared.session if shared else None,
        )
        self.agent, self.toolbox = self.session.agent, self.session.toolbox
        self.conversation, self.undo = Conversation(), Undo(self.toolbox, self.agent)
        self.undo.recording.take_up(self.conversation.id)
        self.breakpoints = Breakpoints(settings.step, list(settings.breakpoints))
        self.frontend, self.audience = Frontend(), Audience()
        self.toolbox.host.ask = lambda form: self._wait_for(self.frontend.fill(form), self.running)
        self._asking = asyncio.Lock()  # sub-agents that run side by side ask in turn
        self.responder = Responder(self.session)
        self.inbox = Inbox(lambda: self.frontend.show_state())
        self.news = ""  # for a window's title. All but "Working" is worth a bell
        self._task: asyncio.Task[None] | None = None

    # What can happen next

    @property
    def history(self) -> History:
        return self.conversation.history

    @property
    def branch(self) -> Branch:
        return self.conversation.branch

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def can_go_on(self) -> bool:
        """The last run has no answer yet, and its budget of tokens and money allows more."""
        run = self.history.run
        answered = run.steps and run.steps[-1].answer is not None
        spent = self.agent.budget.spent_for_good(run)
        return bool(run.task) and not (
            self.running or answered or spent or self.conversation.program
        )

    def check_idle(self) -> None:
        if self.running:
            raise NotNow("A run is under way. Wait for it, or stop it.")

    # Runs

    def use(self, choice: Choice) -> None:
        """Change the backend. The conversation carries over, even if it is a demo."""
        self.responder.choice = choice
        if choice.backend != "replay":
            self.conversation.script = None

    def run(self, task: str, attached: Attached | None = None) -> asyncio.Task[None]:
        """Start a task. It follows up on the conversation, unless that is only a demo."""
        check_task(task)
        self.check_idle()
        self.responder.check()
        text, images, notices = attached or Attached()
        if len(text) > LARGEST_TEXT:
            raise InputError("Over 8 MB of text is attached. Send only the part that matters.")
        if self.conversation.demo or self.conversation.program:
            self.new()
        self.conversation.tools = None
        begin = partial(self.agent.stream, task.strip(), attached=text, images=images)
        earlier = self.branch.recalled and any(getattr(e, "images", ()) for e in self.branch.events)
        return self.start(lambda: self._follow(begin, notices, images=bool(images or earlier)))

    def by_hand(self, command: str) -> asyncio.Task[None]:
        """Run a person's own shell command, and show the model what it gave."""

        async def run() -> None:
            self.frontend.show_progress("running your command")
            try:
                self._tell_model(await report_of(command, self.toolbox))
            finally:
                self.frontend.show_progress("")

        if self.conversation.demo:
            self.new()
        return self.start(run)

    def instruct(self, text: str) -> None:
        """Change the instructions of this branch, also in the middle of a run."""
        self.agent.instructions = self.branch.instructions = redact(text)

    def play(self, demo: Script) -> asyncio.Task[None]:
        """Start a new conversation, and play a script in it."""
        self.take_up(Conversation(demo))
        return self.start(lambda: self._follow(lambda: self.agent.stream(demo.task or demo.name)))

    def watch(self, program: Watched) -> asyncio.Task[None]:
        """Start a new conversation, in which somebody's own program is the loop."""
        self.take_up(Conversation(program=program))
        return self.start(lambda: self._follow(lambda: program.events(self.agent)))

    def go_on(self, *, retry: bool = False) -> asyncio.Task[None]:
        """Carry the last run on with more steps, or for a `retry` with those that it has left."""
        self.check_idle()
        if program := self.conversation.program:
            return self.watch(program)
        if self.agent.budget.spent_for_good(self.history.run):
            raise NotNow(f"This run's budget is spent. {START_AFRESH}")
        if not self.can_go_on:
            raise NotNow("There is no stopped run to go on with. Give a new task.")
        left = self.history.run.max_iterations - len(self.history.run.steps)
        return self.resume(left if retry and left > 0 else None)

    def resume(self, steps: int | None = None) -> asyncio.Task[None]:
        """Run on from the end of the branch."""
        if self.responder.replay(self.conversation) is None:
            self.conversation.demo = None  # a model takes it over, so a new task follows up on it
        return self.start(lambda: self._follow(lambda: self.agent.resume(steps)))

    def cancel(self) -> None:
        if self._task and self.running and not self._task.cancelling():
            self._task.cancel()

    async def stop(self) -> None:
        """Cancel, and wait until the run has had its last event."""
        self.cancel()
        if self._task:
            await asyncio.wait([self._task])

    def refresh_tools(self, window: int | None = None) -> None:
        self.session.offer(self.conversation.tools or self.session.offered(), window)

    def break_at(self, text: str) -> None:
        names = {tool.name for tool in (*self.toolbox.all(), *self.agent.tools)} | {READ_MORE}
        unknown = self.conversation.program or self.toolbox.starting
        self.breakpoints.set_points(text, None if unknown else names)

    # Conversations and branches

    def new(self) -> None:
        self.take_up(Conversation())

    def open(self, trace: Trace) -> None:
        """Show a trace. Going on adds to it, or to a copy if it is from elsewhere."""
        self.take_up(Conversation.opened(trace))
        trace.warning = f"{trace.warning} {resuming.other_setup(trace, self.settings)}".strip()
        if earlier := resuming.choice_of(trace, self.history, self.settings):
            self.use(earlier)

    def switch(self, branch: Branch) -> None:
        self.check_idle()
        self.conversation.switch(branch)
        self._show_branch()

    async def aclose(self) -> None:
        """End the run, and close the traces and the backends. The tools are closed apart."""
        await self.stop()
        self.conversation.close()
        await self.session.aclose()

    def take_up(self, conversation: Conversation) -> None:
        """Put a conversation, new or earlier, in the place of this one."""
        self.check_idle()
        self.toolbox.forget()
        self.conversation.close()
        self.conversation, self.news = conversation, ""
        self._show_branch()

    def _show_branch(self) -> None:
        self.frontend.show_branch()
        self.audience.clear()
        for event in self.branch.events:
            self.audience.publish(event)
        if differing := self.undo.show(self.conversation.id, self.branch.events):
            self.frontend.show(ev.Notice(0, differing, "warning"))

    # Inside a run

    def start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None]:
        """Begin a run, or other work that excludes one and that `stop` ends, such as a download."""
        self.check_idle()
        self._task, long = asyncio.create_task(work()), time.monotonic() + LONG

        def ended(task: asyncio.Task[None]) -> None:
            self._announce("Finished" * (time.monotonic() > long and not task.cancelling()))

        self._task.add_done_callback(ended)
        self._announce("Working")
        return self._task

    def _announce(self, news: str) -> None:
        self.news = news
        self.frontend.show_state()

    async def _wait_for(self, answer: Awaitable[T], urgent: bool) -> T:
        before = self.news
        self._announce("Waiting for you" if urgent else before)
        self.audience.show_waiting(True)
        try:
            return await answer
        finally:
            self.audience.show_waiting(False)
            self._announce(before if self.running else "")

    async def _follow(
        self, begin: Callable[[], ev.Events], notices: Sequence[str] = (), *, images: bool = False
    ) -> None:
        HOST.set(self.toolbox.host)
        await self.responder.prepare(self.conversation, self.frontend)
        self.undo.recording.on = self.conversation.tools is None  # a demo's own touch no file
        self.refresh_tools()
        flagged = self.settings.origins.get("breakpoints") == FLAG
        if flagged and self.breakpoints.points == self.settings.breakpoints:
            self.break_at(" ".join(self.breakpoints.points))  # only now are all tools known
        if images and not await takes_images(self.agent.backend):
            who = backends.label(self.responder.choice)
            raise InputError(f"{who} takes no images. Choose a model that does, or leave it out.")
        scripted = self.conversation.program or isinstance(self.agent.backend, Replay | Human)
        self.inbox.open = not scripted
        self.frontend.show_state()
        try:
            await self._pass_on(begin(), notices)
            while self.inbox.unread and (end := self.history.run.end) and end.answer is not None:
                await self._pass_on(self.agent.stream(self.inbox.take()))
        finally:
            self.inbox.open = False
            if self.inbox.unread:  # the run has stopped, and the model reads it when that goes on
                self._tell_model(self.inbox.take())

    def _tell_model(self, text: str) -> None:
        """Add a person's words to the conversation, between two runs."""
        self.history.record(hint := ev.Hint(0, redact(text), "person"))
        self._publish(hint)

    async def _pass_on(self, events: ev.Events, notices: Sequence[str] = ()) -> None:
        if getattr(self.agent.backend, "small", False) is None:  # the server may be loading it
            self.frontend.show_progress("waiting for the model…")
        async with aclosing(events):
            async for event in events:
                self.breakpoints.running_on &= not isinstance(event, ev.RunEnd)
                self._publish(event)
                if isinstance(event, ev.RunStart):
                    self.frontend.show_progress("")
                    for notice in notices:
                        self._publish(ev.Notice(0, notice, "warning"))

    def _publish(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStart | ev.RunEnd) or not self.branch.about:
            choice = self.responder.choice
            self.branch.about = resuming.about(self.conversation, self.settings, choice)
        for shown in self.branch.record(event, self.settings):
            self.frontend.show(shown)
            self.audience.publish(shown)

    async def _hook(self, pause: Pause) -> Decision:
        conversation, approvals = self.conversation, self.toolbox.approvals
        if pause.action is None and self.branch.off_script and self.responder.replay(conversation):
            raise Stop(OFF_SCRIPT)
        if not pause.agent:
            self.refresh_tools(pause.window)
        async with self._asking:
            await self.undo.recording.look(pause.action, pause.tool)
            decision = await settle(pause, conversation, approvals, self.breakpoints, self._ask)
        if pause.action or pause.agent or not self.inbox.unread:
            return decision
        return replace(decision, hint=f"{self.inbox.take()}\n\n{decision.hint}".strip())

    async def _ask(self, question: Question) -> Answer | None:
        return await self._wait_for(self.frontend.ask(question), question.approval)
