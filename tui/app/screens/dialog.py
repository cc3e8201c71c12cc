"""What opens over the main screen: an overlay that fills it, or a box that asks for something."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widget import Widget
from textual.widgets import Static

from agent.support.files import InputError
from tui.app.widgets.editor import Editor
from tui.app.widgets.line import KeyLine, Keys, Line
from tui.present.safe import inert
from tui.session.controller import LONGEST_TASK

T = TypeVar("T")


async def result_of(app: App[Any], screen: Screen[T | None]) -> T | None:
    """Show a screen until it closes. If the wait is cancelled, the screen goes too."""
    result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    app.push_screen(screen, lambda value: None if result.done() else result.set_result(value))
    try:
        return await result
    finally:
        while result.cancelled() and app.is_running and screen in app.screen_stack:
            app.pop_screen()


class Overlay(Screen[Any]):
    """A title, some widgets, and the keys."""

    BINDINGS = [("escape", "dismiss")]
    KEYS: Keys = ()

    def __init__(self, title: str, *body: Widget) -> None:
        super().__init__()
        self._title, self._body = title, body
        self.heading = Line((f" {title}", "text bold"), id="title")

    def compose(self) -> ComposeResult:
        yield from (self.heading, *self._body, KeyLine(self.KEYS))

    def dismiss(self, result: Any = None) -> AwaitComplete:
        """It closes once, even if two keys that close it arrive together."""
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()


class Box(Overlay, ModalScreen[Any]):
    def compose(self) -> ComposeResult:
        box = Vertical(*self._body, Static(id="problem"), KeyLine(self.KEYS))
        box.border_title = Content(inert(self._title))
        yield box

    def submit(self, read: Callable[[Any], object], typed: object) -> None:
        """Close with what `read` makes of it. Its ValueError is shown, and the screen stays."""
        try:
            if self.app.screen is self:
                self.dismiss(read(typed))
        except ValueError as error:
            self.query_one("#problem", Static).update(Content(inert(str(error))))


class Dialog(Box):
    """`read` turns the text into the result."""

    KEYS = [("enter", "ok"), ("^j", "new line"), ("^x", "editor"), ("esc", "cancel")]

    def __init__(
        self, title: str, read: Callable[[str], Any], text: str = "", hint: str = ""
    ) -> None:
        if len(text) > LONGEST_TASK:
            raise InputError(f"Only a text of up to {LONGEST_TASK:,} characters can be edited.")
        above = [Static(Content(inert(hint)))] if hint else []
        super().__init__(title, *above, Editor(text))
        self._read, self._text = read, text

    def on_editor_sent(self, event: Editor.Sent) -> None:
        unchanged = event.text == inert(self._text)  # the editor has spelled control codes out
        self.submit(self._read, self._text if unchanged else event.text)
