"""The main screen: its layout, and what each key does."""

import asyncio
from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen

from agent import events as ev
from agent.files import InputError
from tui import backends, demos, keymap, traces
from tui.runner import Runner
from tui.script import Script
from tui.session import Session
from tui.settings import Choice
from tui.widgets.deck import Deck
from tui.widgets.editor import Editor, TaskInput
from tui.widgets.line import KeyLine, Keys
from tui.widgets.question import Question
from tui.widgets.source import Source
from tui.widgets.status import Status
from tui.widgets.welcome import Welcome


class MainScreen(Screen[None]):
    AUTO_FOCUS = "TaskInput"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]
    BINDINGS = [
        *keymap.bindings(keymap.COMMANDS),
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("question_mark", "help"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("up", "app.focus('deck')"),
    ]

    def __init__(
        self,
        session: Session,
        task: str,
        demo: tuple[Script, bool] | None,
        trace: Path | None,
        notices: list[str],
    ) -> None:
        super().__init__(id="_default")
        self.session, self._opening = session, (task, demo, trace)
        session.pace = session.settings.pace
        self.runner = Runner(self)
        self.status, self.deck, self.source = Status(session), Deck(), Source()
        self.welcome = Welcome([*session.settings.notices, *notices])
        self.input = TaskInput(traces.recent_tasks)
        self.question, self.keys = Question(self.input), KeyLine()
        self.deck.id, self.deck.display = "deck", False
        self.input.steer = self.welcome.steer
        self.status.terse = session.settings.theme == "presenter"

    def compose(self) -> ComposeResult:
        yield self.status
        yield Container(self.welcome, self.deck, self.source, id="body")
        yield self.question
        yield self.input
        yield self.keys

    def on_mount(self) -> None:
        self.sync()
        self.call_after_refresh(lambda: self.runner.spawn(self._begin()))

    async def _begin(self) -> None:
        """All that can wait for the first frame."""
        toolbox, (task, demo, trace) = self.session.toolbox, self._opening
        toolbox.on_change = self.status.redraw
        toolbox.report_progress(self._progress(asyncio.get_running_loop()))
        toolbox.start()
        if self.session.settings.tools:
            self.set_interval(0.25, self.reload_tools)
        self.runner.spawn(self._report_servers())
        if demo:
            await self.play(*demo)
        elif trace:
            await self._rewind("open_trace", trace)
        elif task:
            await toolbox.ready()
            await self.runner.submit(task)
        for notice in self.welcome.notices if self.deck.display else ():
            self.tell(notice)
        await self.runner.discover()
        self.sync()

    def _progress(self, loop: asyncio.AbstractEventLoop) -> Any:
        def report(done: int, total: int) -> None:
            loop.call_soon_threadsafe(
                self.busy, f"indexing {done / total:.0%}" if done < total else ""
            )

        return report

    async def _report_servers(self) -> None:
        if failures := await self.session.toolbox.ready():
            self.tell("\n".join(failures), problem=True, label="MCP")

    async def reload_tools(self) -> None:
        for text, fine in await self.session.toolbox.reload():
            self.session.refresh_tools()
            self.tell(text, problem=not fine, label="Tools")

    # What is on the screen

    def sync(self) -> None:
        """Bring the layout and the keys into line with the state."""
        started = bool(self.deck.cards) or self.runner.running
        self.welcome.display, self.deck.display = not started, started
        asking = self.question.waiting
        if asking != self.question.display:
            self.question.display, self.input.display = asking, not asking
            self.set_focus(self.question if asking else self.input)
        elif self.focused is None or not self.focused.display:
            self.set_focus(self.question if asking else self.input)
        if (model := self._model_text()) != self.welcome.model:
            self.welcome.model = model
            self.welcome.refresh()
        self.keys.set(self._keys())
        self.status.redraw()

    def _model_text(self) -> str:
        choice, local = self.session.choice, self.runner.local
        if self.session.can_answer:
            return f"Or type a task for {backends.label(choice)}."
        return f"Or type a task: {local[0].model} is running here." if local else "Or type a task."

    def _keys(self) -> Keys:
        help, stop = ("f1", "help"), [("esc", "stop")] * self.runner.running
        if self.focused is self.deck:
            branches = [("[ ]", "branch"), ("d", "compare")] * (len(self.session.branches) > 1)
            card = [("i", "inspect"), ("e", "edit"), ("r", "run again"), *branches, ("c", "copy")]
            return [("tab", "back"), *card, ("enter", "fold"), ("b", "backend"), help]
        if self.question.waiting:
            return [*stop, ("tab", "cards"), ("pgup pgdn", "scroll"), ("f2", "loop"), help]
        if self.welcome.display:
            return [
                ("enter", "run"),
                ("↑↓", "demo"),
                ("^o", "backend"),
                ("^l", "tools"),
                ("^r", "traces"),
                ("^p", "commands"),
                help,
            ]
        if self.status.terse:
            return [*stop, ("tab", "cards"), help]
        idle = [] if stop else [("^n", "new"), ("^o", "backend"), ("^s", "save")]
        return [
            *stop,
            ("tab", "cards"),
            *idle,
            ("^t", "step mode"),
            ("^p", "commands"),
            ("f2", "loop"),
            help,
        ]

    def show(self, event: ev.Event) -> None:
        self.deck.show(event)
        self.status.watch_event(event)
        self.source.watch_event(event)

    def show_branch(self) -> None:
        self.question.answer(None)
        self.deck.open(self.session.branch.events)
        self.status.settle()
        self.sync()

    def tell(self, text: str, *, problem: bool = False, label: str = "") -> None:
        if self.welcome.display and label in ("Tools", "MCP"):  # the demos stay in view
            self.welcome.notices[:] = [*self.welcome.notices[-1:], text]
            self.welcome.refresh()
            return
        self.deck.note(text, "stopped" if problem else "notice", label or "Notice")
        self.sync()

    def busy(self, activity: str) -> None:
        self.status.activity = activity
        self.status.redraw()

    def on_question_changed(self) -> None:
        self.sync()

    def on_descendant_focus(self) -> None:
        if self.focused is not self.deck:
            self.deck.select(None)
        elif self.deck.selected is None:
            self.deck.select_latest()
        self.keys.set(self._keys())

    # Dialogs

    async def pick(self) -> Choice | None:
        from tui.screens.dialog import result_of
        from tui.screens.picker import Picker

        return await result_of(self.app, Picker(self.session.settings, self.session.choice))

    async def text(self, title: str, text: str = "", hint: str = "") -> str | None:
        from tui.screens.dialog import Dialog, result_of

        return await result_of(self.app, Dialog(title, str.strip, text, hint))

    # Tasks and demos

    def on_editor_sent(self, event: Editor.Sent) -> None:
        if not event.text.strip():
            if self.welcome.display:
                self.on_welcome_chosen()
        elif self.runner.running:
            self.notify("A run is going on. Esc stops it; your text stays here.")
        else:
            self.input.remember(event.text)
            self.input.put("")
            self.runner.spawn(self.runner.submit(event.text))

    def on_welcome_chosen(self) -> None:
        self.runner.spawn(self.play(demos.load(self.welcome.demo), True))

    async def play(self, demo: Script, built_in: bool) -> None:
        await self.runner.stop()
        await self.runner.start(self.session.play(demo, built_in=built_in))

    # Keys that work anywhere

    async def action_stop(self) -> None:
        if self.runner.running:
            await self.runner.stop()
        elif self.question.waiting:
            self.question.answer(None)
        else:
            self.set_focus(self.input)

    async def action_interrupt(self) -> None:
        if self.runner.running or self.question.waiting:
            await self.action_stop()
        elif self.input.text:
            self.input.remember(self.input.text)
            self.input.put("")
        else:
            self.app.exit()

    def action_go_on(self) -> None:
        self.runner.spawn(self.runner.go_on())

    async def action_new(self) -> None:
        await self.runner.stop()
        self.session.new()
        self.show_branch()

    def action_backend(self) -> None:
        async def choose() -> None:
            if choice := await self.pick():
                self.session.use(choice)
                self.sync()

        self.runner.spawn(choose())

    def action_tools(self) -> None:
        from tui.screens.tools import ToolsScreen

        self.app.push_screen(ToolsScreen(self.session.toolbox))

    def action_stepping(self) -> None:
        self.session.breakpoints.stepping ^= True
        self.status.redraw()

    def action_breakpoints(self) -> None:
        async def choose() -> None:
            points = self.session.breakpoints.points
            hint = "Tool names, step numbers and the word failure, with commas. Empty: none."
            if (text := await self.text("Breakpoints", ", ".join(points), hint)) is not None:
                points[:] = text.replace(",", " ").split()
                self.status.redraw()

        self.runner.spawn(choose())

    def action_traces(self) -> None:
        self.runner.spawn(self._rewind("browse"))

    def action_save(self) -> None:
        self.runner.spawn(self._rewind("save"))

    def action_source(self) -> None:
        self.source.display = not self.source.display

    def action_theme(self) -> None:
        self.app.theme = {"dark": "light", "light": "presenter"}.get(self.app.theme, "dark")

    def action_presenter(self) -> None:
        on = self.status.terse = self.session.breakpoints.stepping = not self.status.terse
        self.app.theme = "presenter" if on else "dark"
        self.sync()

    def action_help(self) -> None:
        from tui.screens.page import Help

        self.app.push_screen(Help())

    def action_page(self, by: int) -> None:
        self.deck.action_page(by)

    def action_pace(self, factor: float) -> None:
        self.session.set_pace(min(500, max(1, (self.session.pace or 500) * factor)))
        self.notify(f"Replays play {self.session.pace:.0f} words a second.", timeout=2)

    # Keys that work on a card

    async def _rewind(self, name: str, *args: Any) -> None:
        from tui import rewind

        await getattr(rewind, name)(self, *args)

    def _at_card(self, name: str) -> None:
        async def work() -> None:
            await self._rewind(name, self._event())

        self.runner.spawn(work())

    def _event(self) -> ev.Event:
        """The event of the selected card, or of the latest one."""
        card = self.deck.card or next((c for c in reversed(self.deck.cards) if c.event), None)
        if not (card and card.event and self.session.branch.holds(card.event)):
            raise InputError("Select a card of a run first: tab, then the arrows.")
        return card.event

    def action_inspect(self) -> None:
        self._at_card("inspect")

    def action_edit(self) -> None:
        self._at_card("edit")

    def action_rerun(self) -> None:
        self._at_card("rerun")

    def action_fork_backend(self) -> None:
        self._at_card("fork_backend")

    def action_branch(self, by: int) -> None:
        self.runner.spawn(self._rewind("switch", by))

    def action_compare(self) -> None:
        self.runner.spawn(self._rewind("compare_branches"))

    def action_copy(self) -> None:
        if card := self.deck.card or next(reversed(self.deck.cards), None):
            self.app.copy_to_clipboard(card.text)
            self.notify("Copied.", timeout=2)

    def action_figure(self) -> None:
        self.set_focus(self.deck)
        self.deck.next_figure(self.session.agent.history)

    def on_panel_clicked(self, event: Deck.Clicked) -> None:
        if event.card.kind == "answer":
            self.deck.figure_at(event.row, event.x, self.session.agent.history)
