"""The main screen: how it starts, and what each key does."""

from pathlib import Path

from textual.binding import Binding
from textual.worker import Worker

from tui import demos
from tui.app import keymap, running
from tui.app.screens.page import Help
from tui.app.screens.view import View
from tui.app.widgets.editor import Editor
from tui.session.controller import Controller
from tui.session.conversations.conversation import Watched
from tui.session.conversations.script import Script
from tui.session.typed import tasks

TAKE_TEXT = ("/undo", "/redo", "/reveal", "/find", "/export")  # the rest of the line


class MainScreen(View):
    BINDINGS = [
        *(Binding(c.key, c.action, c.title, show=False) for c in keymap.COMMANDS if c.key),
        Binding("f6", "auto", priority=True),  # in a text box, it would select the line
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("question_mark", "help"),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("up", "app.focus('deck')"),
    ]

    def __init__(
        self,
        controller: Controller,
        notices: list[str],
        task: str = "",
        demo: Script | Watched | None = None,
        trace: Path | None = None,
    ) -> None:
        super().__init__(controller, notices)
        self._opening = task, demo, trace
        self._command: Worker[None] | None = None

    def on_mount(self) -> None:
        self.sync()
        self.call_after_refresh(lambda: self.spawn(self._begin()))

    async def _begin(self) -> None:
        """All that can wait for the first frame."""
        toolbox, (task, demo, trace) = self.controller.toolbox, self._opening
        toolbox.on_change = self.tools_changed
        toolbox.start()
        if self.controller.settings.tools:
            self.set_interval(0.25, self.reload_tools)
        self.spawn(self._report_servers())
        if demo:
            await running.watch(self, demo)
        if trace:
            await self._do("open_trace", trace)
        if task:
            await running.submit(self, task)
        for notice in self.welcome.notices if self.deck.display else ():
            self.tell(notice)
        await self.controller.responder.discover()
        if not (demo or task or self.controller.running):
            self.controller.session.start_warming(self.controller.responder.choice)
        self.sync()

    async def _report_servers(self) -> None:
        if failures := await self.controller.toolbox.ready():
            self.mention("\n".join(failures), problem=True, label="MCP")
        if rules := self.controller.toolbox.idle_rules():
            self.mention("\n".join(rules), problem=True, label="Approval")

    ask = running.ask

    # Tasks and demos

    def on_editor_sent(self, event: Editor.Sent) -> None:
        controller, text = self.controller, event.text
        word, _, rest = text.rstrip().partition(" ")
        if controller.running and (program := controller.conversation.program):
            program.type_in(text)
        elif not text.strip():
            if self.welcome.display:
                self.action_demo()
        elif word in TAKE_TEXT and rest:
            self.action_do(word[1:], rest.strip())
        elif command := self._command_in(text.rstrip().lower()):
            self.call_later(self.run_action, command.action)
        elif refusal := tasks.unknown_command(text, keymap.WORDS, controller.toolbox):
            return self.notify(refusal, severity="warning", timeout=8, markup=False)
        elif controller.inbox.open and not text.startswith(("!", "/")):
            controller.inbox.add(text)
        elif controller.running:
            return self.notify("A run is going on. Esc stops it; your text stays here.")
        elif text.startswith("!"):
            self.spawn(self._do("by_hand", text[1:]))
        elif controller.conversation.program:
            return self.notify("Your program has ended. ^g runs it again; ^n starts our own agent.")
        else:
            self.spawn(running.submit(self, text))
        return self.input.take()

    def _command_in(self, text: str) -> keymap.Command | None:
        """The one that it names, or else the only thing that it is the start of."""
        found = tasks.suggestions(text, keymap.ABOUT, self.controller.toolbox)
        name = found[0].text if len(found) == 1 else text
        return keymap.WORDS.get(name[1:]) if name.startswith("/") else None

    def action_demo(self) -> None:
        self.spawn(running.watch(self, demos.load(demos.NAMES[self.welcome.at])))

    # Keys

    def action_do(self, word: str, *arguments: object) -> None:
        """One command at a time: over a slow link, a key comes again before its dialog opens."""
        if self._command is None or self._command.is_finished:
            self._command = self.spawn(self._do(word, *arguments))

    async def _do(self, word: str, *arguments: object) -> None:
        from tui.app import commands  # with their screens, and Textual's lists and inputs

        await getattr(commands, word)(self, *arguments)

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
            self.input.take()
        else:
            self.app.exit()

    def action_edit_task(self) -> None:
        self.input.action_outside()

    async def action_new(self) -> None:
        await self.controller.stop()
        self.controller.new()

    def action_stepping(self) -> None:
        breakpoints = self.controller.breakpoints
        breakpoints.set_stepping(not breakpoints.stepping_now)
        self.status.refresh()

    def action_auto(self) -> None:
        self.controller.toolbox.approvals.auto ^= True
        self.status.refresh()

    def action_source(self) -> None:
        self.source.display = not self.source.display
        self.sync()

    def action_next_source(self) -> None:
        if self.source.display:
            self.source.next_file()
        else:
            self.action_source()

    def action_theme(self) -> None:
        self.app.theme = {"dark": "light", "light": "presenter"}.get(self.app.theme, "dark")

    def action_presenter(self) -> None:
        on = self.status.terse = self.controller.breakpoints.stepping = not self.status.terse
        self.app.theme = "presenter" if on else "dark"
        self.sync()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_page(self, by: int) -> None:
        """The cards if they have the focus, or else what has been opened beside them."""
        beside = self.source if self.source.display else self.human and self.human.request
        pane = beside if beside and self.focused is not self.deck else self.deck
        pane.action_page(by)

    def action_pace(self, factor: float) -> None:
        responder = self.controller.responder
        responder.set_pace(min(500, max(1, (responder.pace or 500) * factor)))
        self.notify(f"Replays play {responder.pace:.0f} words a second.", timeout=2)

    async def action_on_cards(self, action: str) -> None:
        await self.deck.run_action(action)
