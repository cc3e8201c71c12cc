"""The main screen's widgets, kept in line with the controller. `main.py` adds the keys."""

import gc
from collections.abc import Awaitable
from typing import Any

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.worker import Worker

from agent import events as ev
from agent.backends import Request
from agent.react.parsing.loose import tools_in
from agent.support.files import InputError
from tools.host import Form
from tui.app.screens.dialog import Dialog, result_of
from tui.app.widgets.deck import Deck
from tui.app.widgets.editor import Suggestions, TaskInput
from tui.app.widgets.human import HumanPane
from tui.app.widgets.line import KeyLine, Keys, explained
from tui.app.widgets.question import Question
from tui.app.widgets.source import Source
from tui.app.widgets.status import Status
from tui.app.widgets.welcome import Welcome
from tui.present.cards import Card
from tui.session.assembly import backends
from tui.session.controller import Controller
from tui.session.frontend import Frontend

STOP, CARDS, HELP, LOOP = ("esc", "stop"), ("tab", "cards"), ("f1", "help"), ("f2", "loop")
BACKEND, TOOLS, TRACES = ("^o", "backend"), ("^l", "tools"), ("^r", "traces")
COMMANDS = "^p", "commands"


class View(Screen[None], Frontend):
    AUTO_FOCUS = "TaskInput"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]

    def __init__(self, controller: Controller, notices: list[str]) -> None:
        super().__init__(id="_default")
        self.controller = controller
        controller.frontend, controller.responder.pace = self, controller.settings.pace
        self.status, self.deck = Status(controller), Deck(controller)
        self.source, self.suggestions = Source(controller.agent), Suggestions(controller.toolbox)
        self.welcome = Welcome([*controller.settings.notices, *notices])
        self.input = TaskInput(self.welcome.steer, self.suggestions.offer)
        self.question, self.keys = Question(self.input, self.sync), KeyLine()
        self.human: HumanPane | None = None  # while the person writes the model's reply
        self._streamed = False
        self.deck.id, self.deck.display = "deck", False
        self.status.terse = controller.settings.theme == "presenter"

    def compose(self) -> ComposeResult:
        yield self.status
        yield Container(self.welcome, self.deck, self.source, id="body")
        yield self.suggestions
        yield self.question
        yield self.input
        yield self.keys

    def sync(self) -> None:
        """Bring the layout and the keys into line with the state."""
        started = bool(self.deck.cards) or self.controller.running
        self.welcome.display, self.deck.display = not started, started
        self._show_prompt()
        self.welcome.model = self._model_text()
        to_program = self.controller.running and self.controller.conversation.program
        self.input.placeholder = "Type to the program" if to_program else self.controller.inbox.hint
        self.keys.hints = self._keys()
        self.status.count(self.controller.running and not (self.question.waiting or self.human))
        self.app.announce(self.controller.news)  # type: ignore[attr-defined]
        self.source.follow(self.controller.running)

    def _show_prompt(self) -> None:
        """Below the cards stands one of three: a question, the model's reply, or the task input."""
        wanted = self.question if self.question.waiting else self.human or self.input
        changed = not wanted.display
        for widget in filter(None, (self.question, self.human, self.input)):
            widget.display = widget is wanted
        if self.human:
            self.human.set_class(self.source.display, "brief")
        if changed or self.focused is None or not self.focused.display:
            self.set_focus(wanted.editor if isinstance(wanted, HumanPane) else wanted)

    def _model_text(self) -> str:
        responder = self.controller.responder
        if responder.can_answer:
            return f"Or type a task for {backends.label(responder.choice)}."
        served = [model for server in responder.servers or () for model in server.models]
        return f"Or type a task: {served[0]} is running here." if served else "Or type a task."

    def _keys(self) -> Keys:
        conversation, stop = self.controller.conversation, [STOP] * self.controller.running
        if self.focused is self.deck:
            branches = [("[ ]", "branch"), ("d", "compare")] * (len(conversation.branches) > 1)
            card = [("i", "inspect"), ("e", "edit"), ("r", "run again"), *branches, ("c", "copy")]
            less = [("/", "find"), ("enter", "fold"), ("b", "backend")]
            return [("tab", "back"), *card, *less, HELP]
        if self.human:
            return [*self.human.KEYS, TOOLS, LOOP, *stop]
        if self.question.waiting:
            return [*stop, CARDS, ("pgup pgdn", "scroll"), LOOP, HELP]
        if self.welcome.display:
            return [("enter", "run"), ("↑↓", "demo"), BACKEND, TOOLS, TRACES, COMMANDS, HELP]
        cards = ("shift+tab", "cards") if self.input.text else CARDS
        if self.status.terse:
            return [*stop, cards, HELP]
        last = ("^g", "run again") if conversation.program else ("^s", "save")
        idle = [] if stop else [("^n", "new"), BACKEND, last]
        return [*stop, cards, *idle, ("^t", "step mode"), COMMANDS, LOOP, HELP]

    # What the controller calls

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta) and not self._streamed:
            self._streamed = True
            gc.freeze()  # a collection over the SDK's many objects would stall the text
        if self.is_attached:
            self.deck.show(event)
            self.status.watch_event(event)
            if isinstance(event, ev.Prompt) and not event.purpose:
                self.deck.show(ev.Delta(event.step, ""))  # something to see until the first token

    def show_branch(self) -> None:
        self.question.answer(None)
        self.deck.open(self.controller.branch.events)
        self.sync()

    def show_state(self) -> None:
        if self.is_attached:
            self.sync()

    def show_progress(self, line: str) -> None:
        self.status.activity = line
        self.status.refresh()

    async def fill(self, form: Form) -> dict[str, Any] | None:
        from tui.app.screens.form import FormScreen

        return await result_of(self.app, FormScreen(form))

    async def ask_human(self, request: Request) -> str:
        ours = not self.controller.conversation.program
        pane = HumanPane(self.controller.agent.tools if ours else tools_in(request), request)
        try:
            await self.mount(pane, before=self.question)
            self.human = pane
            self.sync()
            return await pane.reply
        finally:
            self.human = None
            self.show_state()
            pane.remove()

    # What the commands call

    def spawn(self, work: Awaitable[object]) -> Worker[None]:
        """Do something that may wait for the person."""
        return self.run_worker(explained(self, work))

    def chosen_event(self) -> ev.Event:
        """The event of the selected card, or of the latest one."""
        card = self.deck.card or next((c for c in reversed(self.deck.cards) if c.event), None)
        if card and card.depth:
            raise InputError("That is a sub-agent's card. Select its call, or its observation.")
        if not (card and card.event and self.controller.branch.holds(card.event)):
            raise InputError("Select a card of a run first: tab, then the arrows.")
        return card.event

    async def confirm(self, question: str, details: str) -> bool:
        if details:
            self.tell(details, label="Files")
        return await self.question.ask(question, [("y", "yes"), ("n", "no")]) == "y"

    def tell(self, text: str, *, problem: bool = False, label: str = "Notice") -> None:
        self.deck.add(Card("stopped" if problem else "notice", label, text, open=len(text) < 2000))
        self.sync()

    def mention(self, text: str, *, problem: bool, label: str) -> None:
        """Like `tell`, for news that nobody asked for. It does not push the demos out of view."""
        if self.welcome.display:
            self.welcome.notices[:] = [*self.welcome.notices[-1:], text]
            self.welcome.refresh()
        else:
            self.tell(text, problem=problem, label=label)

    async def reload_tools(self) -> None:
        if news := await self.controller.toolbox.own.reload():
            text, fine = news
            self.controller.refresh_tools()
            self.mention(text, problem=not fine, label="Tools")

    def tools_changed(self) -> None:
        self.status.refresh()
        self.suggestions.offer(self.input.text)

    def on_screen_resume(self) -> None:
        self.status.refresh()  # a switch may have been changed meanwhile

    def on_text_area_changed(self) -> None:
        self.keys.hints = self._keys()
        self.suggestions.offer(self.input.text)

    def on_descendant_focus(self) -> None:
        if self.focused is not self.deck:
            self.deck.select(None)
        elif self.deck.selected is None:
            self.deck.select_latest()
        self.keys.hints = self._keys()

    async def text(self, title: str, text: str = "", hint: str = "") -> str | None:
        return await result_of(self.app, Dialog(title, str.strip, text, hint))
