"""Ask for a piece of text, and wait for a screen's result."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from agent.support.files import InputError
from tui.app.widgets.editor import Editor
from tui.app.widgets.line import KeyLine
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


class Overlay(Screen[T]):
    """A screen that closes once, even if two keys that close it arrive together."""

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()

    def submit(self, read: Callable[[Any], T], typed: object) -> None:
        """Close with what `read` makes of it. Its ValueError is shown, and the screen stays."""
        try:
            if self.app.screen is self:
                self.dismiss(read(typed))
        except ValueError as error:
            self.query_one("#problem", Static).update(Content(inert(str(error))))


class Dialog(ModalScreen[T | None], Overlay[T | None]):
    """`read` turns the text into the result."""

    BINDINGS = [("escape", "dismiss")]

    def __init__(
        self, title: str, read: Callable[[str], T], text: str = "", hint: str = ""
    ) -> None:
        if len(text) > LONGEST_TASK:
            raise InputError(f"Only a text of up to {LONGEST_TASK:,} characters can be edited.")
        super().__init__()
        self._title, self._read, self._text, self._hint = title, read, text, hint

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = Content(inert(self._title))
            if self._hint:
                yield Static(Content(inert(self._hint)))
            yield Editor(self._text)
            yield Static(id="problem")
            yield KeyLine(
                [("enter", "ok"), ("^j", "new line"), ("^x", "editor"), ("esc", "cancel")]
            )

    def on_editor_sent(self, event: Editor.Sent) -> None:
        unchanged = event.text == inert(self._text)  # the editor has spelled control codes out
        self.submit(self._read, self._text if unchanged else event.text)
