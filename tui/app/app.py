"""The Textual app: its themes, its life cycle, and what every screen shares."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual.app import App, SystemCommand
from textual.filter import LineFilter
from textual.screen import Screen

from agent import keys
from tui.app import keymap, terminal
from tui.app.screens.main import MainScreen
from tui.app.screens.page import Reader
from tui.present.cards import Card
from tui.present.colours import THEMES, Colours
from tui.present.safe import inert
from tui.session.controller import Controller
from tui.session.conversations import resuming
from tui.session.frontend import on_ending_signal

if TYPE_CHECKING:
    from tui.web.server import Share


class MiniAgent(App[Any]):
    TITLE = "mini-agent"
    CSS_PATH = "app.tcss"

    def __init__(
        self,
        controller: Controller,
        *,
        share: "Share | None" = None,
        screen: Callable[..., MainScreen] = MainScreen,
        **opening: Any,
    ) -> None:
        """`opening` is for the screen: the `task`, `demo` or `trace` that it starts with."""
        self._ascii = [terminal.Ascii()] if terminal.ascii_only() else []
        super().__init__()
        self.controller, self.share = controller, share
        self.how_to_resume = ""  # set at the end, to be printed
        self._news: str | None = None  # as the title has it
        self.animation_level = "none"  # one animated page costs 160 kB over SSH
        system = self.console.color_system
        self._colours = {name: terminal.fitted(own, system) for name, own in THEMES.items()}
        for name, colours in self._colours.items():
            self.register_theme(terminal.theme_of(name, colours))
        # Assigning `self.theme` would restyle the app, and so parse its stylesheet twice.
        self.set_reactive(App.theme, controller.settings.theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.main = screen(controller, share.lines if share else [], **opening)

    @property
    def colours(self) -> Colours:
        return self._colours[self.theme]

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for command in keymap.COMMANDS if screen is self.main else ():
            key = f" ({command.shown})" if command.key else ""
            run = partial(self.run_action, command.action, self.main)
            yield SystemCommand(command.title, command.help + key, run)
        if screen is not self.main:
            yield SystemCommand("Quit", "Leave the app (^q)", self.action_quit)

    def announce(self, news: str) -> None:
        """Set the window's title. For news that is worth it, ring and ask for a desktop notice."""
        if news != self._news and self._driver and not self._batch_count:  # as when it is lent
            self._news, title = news, f"{news} - mini-agent" if news else "mini-agent"
            ring = f"\x1b]9;{title}\x1b\\\a" * (news not in ("", "Working"))
            self._driver.write(f"\x1b]2;{title}\x1b\\{ring}")

    def open_in_reader(self, card: Card) -> None:
        self.push_screen(Reader(card))

    def _fatal_error(self) -> None:
        """Textual's own report shows local variables, and one of them may be a key."""
        self.panic(Text(keys.redact(inert(traceback.format_exc()))))

    async def on_mount(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.main.sync())  # for the title
        if not self.is_headless:
            on_ending_signal(lambda: self.exit(None, 130))
        if self.share:
            self.share.start()
            self.controller.audience = self.share.feed

    async def on_unmount(self) -> None:
        await self.controller.stop()
        self.how_to_resume = resuming.how_to_resume(self.controller.branch)
        await self.controller.aclose()  # first, so that the trace gets its run_end
        await self.controller.toolbox.aclose()
        if self.share:
            await self.share.aclose()


class Resume(MiniAgent):
    """Only the list of traces. It comes before the app, as a conversation brings its own tools."""

    def get_default_screen(self) -> Screen[Any]:
        return Screen()

    async def on_mount(self) -> None:
        from tui.app.screens.lists import Traces

        listing = Traces(self.controller)
        listing.KEYS = [("↑↓", "move"), ("enter", "resume"), ("esc", "quit")]
        self.push_screen(listing, self.exit)
