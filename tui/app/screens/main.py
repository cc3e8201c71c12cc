"""The main screen: how it starts, and what each key does."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

from textual.binding import Binding
from textual.worker import Worker

from agent import events as ev
from agent.files import InputError
from tui import demos
from tui.app import everyday, keymap, rewind
from tui.app.runner import Runner
from tui.app.screens.page import Help
from tui.app.screens.view import View
from tui.app.widgets.deck import Deck
from tui.app.widgets.editor import Editor
from tui.session.controller import Controller
from tui.session.conversations.conversation import Watched
from tui.session.conversations.script import Script
from tui.session.pausing.breakpoints import HOW
from tui.session.typed.tasks import skill_in


class MainScreen(View):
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
        controller: Controller,
        task: str,
        demo: Script | Watched | None,
        trace: Path | None,
        notices: list[str],
    ) -> None:
        super().__init__(controller, notices)
        self.runner = Runner(self)
        self._opening = task, demo, trace
        self._command: Worker[None] | None = None

    def on_mount(self) -> None:
        self.sync()
        self.call_after_refresh(lambda: self.runner.spawn(self._begin()))

    async def _begin(self) -> None:
        """All that can wait for the first frame."""
        toolbox, (task, demo, trace) = self.controller.toolbox, self._opening
        toolbox.on_change = self.tools_changed
        toolbox.report_progress(self._progress(asyncio.get_running_loop()))
        toolbox.start()
        if self.controller.settings.tools:
            self.set_interval(0.25, self.reload_tools)
        self.runner.spawn(self._report_servers())
        if isinstance(demo, Script):
            await self.play(demo)
        elif demo:
            await self.runner.watch(demo)
        if trace:
            await rewind.open_trace(self.runner, trace)
        if task:
            await self.runner.submit(task)
        for notice in self.welcome.notices if self.deck.display else ():
            self.tell(notice)
        await self.controller.discover()
        if not (demo or task or self.controller.running):
            self.controller.session.start_warming(self.controller.choice)
        self.sync()

    def _progress(self, loop: asyncio.AbstractEventLoop) -> Callable[[int, int], None]:
        def report(done: int, total: int) -> None:
            loop.call_soon_threadsafe(
                self.busy, f"indexing {done / total:.0%}" if done < total else ""
            )

        return report

    async def _report_servers(self) -> None:
        if failures := await self.controller.toolbox.ready():
            self.mention("\n".join(failures), problem=True, label="MCP")
        if rules := self.controller.toolbox.idle_rules():
            self.mention("\n".join(rules), problem=True, label="Approval")

    # Tasks and demos

    def on_editor_sent(self, event: Editor.Sent) -> None:
        if self.controller.running and (program := self.controller.conversation.program):
            program.type_in(event.text)
            self.input.put("")
        elif not event.text.strip():
            if self.welcome.display:
                self.on_welcome_chosen()
        elif (words := event.text.split(None, 1))[0] in ("/undo", "/redo", "/reveal") and words[1:]:
            self.input.put("")
            getattr(self, f"action_{words[0][1:]}")(words[1].strip())
        elif (commands := keymap.starting_with(event.text)) and not self._is_skill(event.text):
            if len(commands) == 1:
                self.input.put("")
                self.call_later(self.run_action, commands[0].action)
        elif self.controller.listens and not event.text.startswith(("!", "/")):
            self.controller.interject(event.text)
            self.input.remember(event.text)
            self.input.put("")
        elif self.controller.running:
            self.notify("A run is going on. Esc stops it; your text stays here.")
        else:
            self.input.remember(event.text)
            self.input.put("")
            if event.text.startswith("!"):
                self.runner.spawn(everyday.by_hand(self.runner, event.text[1:]))
            else:
                self.runner.spawn(self.runner.submit(event.text))

    def _is_skill(self, text: str) -> bool:
        """A skill's whole name wins over the start of a command's, and not over all of it."""
        name = skill_in(text, self.controller.toolbox)
        return bool(name) and all(command.word != name for command in keymap.COMMANDS)

    def on_welcome_chosen(self) -> None:
        self.runner.spawn(self.play(demos.load(self.welcome.demo)))

    async def play(self, demo: Script) -> None:
        await self.controller.stop()
        self.runner.follow(self.controller.play(demo))

    # Keys that work anywhere

    def _alone(self, work: Coroutine[Any, Any, None]) -> None:
        """One command at a time: over a slow link, a key comes again before its dialog opens."""
        if self._command is None or self._command.is_finished:
            self._command = self.runner.spawn(work)
        else:
            work.close()

    async def action_stop(self) -> None:
        if self.controller.running:
            await self.controller.stop()
        elif self.question.waiting:
            self.question.answer(None)
        else:
            self.set_focus(self.input)

    async def action_interrupt(self) -> None:
        if self.controller.running or self.question.waiting:
            await self.action_stop()
        elif self.input.text:
            self.input.remember(self.input.text)
            self.input.put("")
        else:
            self.app.exit()

    def action_go_on(self) -> None:
        async def go_on() -> None:
            self.runner.follow(self.controller.go_on())

        self.runner.spawn(go_on())

    async def action_new(self) -> None:
        await self.controller.stop()
        self.controller.new()

    def action_backend(self) -> None:
        async def choose() -> None:
            if choice := await self.runner.pick():
                in_run = self.controller.running and not self.controller.conversation.demo
                await self.controller.stop()  # not one more request goes to the old backend
                self.controller.use(choice)
                self.sync()
                if in_run and self.controller.can_go_on:
                    self.runner.follow(self.controller.go_on(retry=True))
                else:
                    self.controller.session.start_warming(choice)

        self._alone(choose())

    def action_tools(self) -> None:
        from tui.app.screens.tools import ToolsScreen

        self.app.push_screen(ToolsScreen(self.controller.toolbox))

    def action_stepping(self) -> None:
        breakpoints = self.controller.breakpoints
        breakpoints.set_stepping(not breakpoints.stepping_now)
        self.status.redraw()

    def action_auto(self) -> None:
        self.controller.toolbox.approvals.auto ^= True
        self.status.redraw()

    def action_jobs(self) -> None:
        from tui.app.screens.jobs import Jobs

        self.app.push_screen(Jobs(self.controller.toolbox))

    def action_breakpoints(self) -> None:
        async def choose() -> None:
            points = ", ".join(self.controller.breakpoints.points)
            if (text := await self.text("Breakpoints", points, HOW)) is not None:
                self.controller.breakpoints.set_points(text)
                self.status.redraw()

        self._alone(choose())

    def action_traces(self) -> None:
        self._alone(rewind.browse(self.runner))

    def action_save(self) -> None:
        self._alone(rewind.save(self.runner))

    def action_undo(self, path: str = "") -> None:
        self._alone(everyday.undo(self.runner, path))

    def action_redo(self, path: str = "") -> None:
        self._alone(everyday.redo(self.runner, path))

    def action_diff(self) -> None:
        self._alone(everyday.diff(self.runner))

    def action_instructions(self) -> None:
        self._alone(everyday.instructions(self.runner))

    def action_memory(self) -> None:
        self._alone(everyday.memory(self.runner))

    def action_reveal(self, name: str = "") -> None:
        self._alone(everyday.reveal(self.runner, name))

    def action_source(self) -> None:
        self.source.display = not self.source.display
        self.sync()

    def action_next_source(self) -> None:
        if self.source.display:
            self.source.next_file()
        else:
            self.action_source()

    def action_switches(self) -> None:
        from tui.app.screens.switches import Switches

        self.app.push_screen(Switches(self.controller.agent.without))

    def action_theme(self) -> None:
        self.app.theme = {"dark": "light", "light": "presenter"}.get(self.app.theme, "dark")

    def action_presenter(self) -> None:
        on = self.status.terse = self.controller.breakpoints.stepping = not self.status.terse
        self.app.theme = "presenter" if on else "dark"
        self.sync()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_page(self, by: int) -> None:
        if self.source.display:  # the cards scroll once they have the focus
            self.source.page(by)
        else:
            self.deck.action_page(by)

    def action_pace(self, factor: float) -> None:
        self.controller.set_pace(min(500, max(1, (self.controller.pace or 500) * factor)))
        self.notify(f"Replays play {self.controller.pace:.0f} words a second.", timeout=2)

    # Keys that work on a card

    def _at_card(self, work: Callable[[Runner, ev.Event], Awaitable[None]]) -> None:
        async def at_card() -> None:
            await work(self.runner, self._event())

        self._alone(at_card())

    def _event(self) -> ev.Event:
        """The event of the selected card, or of the latest one."""
        card = self.deck.card or next((c for c in reversed(self.deck.cards) if c.event), None)
        if card and card.depth:
            raise InputError("That is a sub-agent's card. Select its call, or its observation.")
        if not (card and card.event and self.controller.branch.holds(card.event)):
            raise InputError("Select a card of a run first: tab, then the arrows.")
        return card.event

    def action_inspect(self) -> None:
        self._at_card(rewind.inspect)

    def action_edit(self) -> None:
        self._at_card(rewind.edit)

    def action_rerun(self) -> None:
        self._at_card(rewind.rerun)

    def action_fork_backend(self) -> None:
        self._at_card(rewind.fork_backend)

    def action_fork_instructions(self) -> None:
        self._at_card(rewind.fork_instructions)

    def action_branch(self, by: int) -> None:
        self._alone(rewind.switch(self.runner, by))

    def action_compare(self) -> None:
        self._alone(rewind.compare_branches(self.runner))

    def action_copy(self) -> None:
        if card := self.deck.card or next(reversed(self.deck.cards), None):
            self.app.copy_to_clipboard(card.text)
            self.notify("Copied.", timeout=2)

    def action_figure(self) -> None:
        self.set_focus(self.deck)
        self.deck.next_figure(self.controller.history)

    def on_panel_clicked(self, event: Deck.Clicked) -> None:
        if event.card.kind == "answer":
            self.deck.figure_at(event.row, event.x, self.controller.history)
