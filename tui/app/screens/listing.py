"""A list that narrows as one types: the shape of `picker.py` and `lists.py`."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from tui.app.screens.dialog import Overlay, result_of
from tui.app.screens.view import View
from tui.app.widgets.line import KeyLine, Keys, Line
from tui.present.safe import inert
from tui.session.controller import Controller

T = TypeVar("T")
MOST = 300  # rows at once; typing finds the rest


@dataclass
class Row(Generic[T]):
    value: T
    text: str
    detail: str = ""
    available: bool = True

    def content(self) -> Content:
        return Content.styled(inert(self.text).replace("\n", " "), "" if self.available else "dim")


class Listing(Overlay[Any], Generic[T]):
    BINDINGS = [
        Binding("escape", "dismiss"),
        Binding("up", "move('cursor_up')"),
        Binding("down", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
    ]
    HEADING, PLACEHOLDER = "", "Search"
    KEYS: Keys = ()

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self._search, self._list = Input(placeholder=self.PLACEHOLDER), OptionList()
        self._search.cursor_blink = self._list.can_focus = False
        self._detail = Static(id="detail")
        self._rows: list[Row[T]] = []

    @classmethod
    async def show(cls, screen: View) -> Any:
        """Open it over the main screen, and wait for what it closes with."""
        return await result_of(screen.app, cls(screen.controller))

    def rows(self, query: str) -> list[Row[T]]:
        raise NotImplementedError

    def choose(self, value: T) -> None:
        raise NotImplementedError

    @property
    def row(self) -> Row[T] | None:
        return None if self._list.highlighted is None else self._rows[self._list.highlighted]

    def compose(self) -> ComposeResult:
        yield Line((f" {self.HEADING}", "text bold"), id="title")
        yield self._search
        yield self._list
        yield self._detail
        yield KeyLine(self.KEYS)

    def on_mount(self) -> None:
        self.fill()

    def fill(self) -> None:
        """List the rows anew, and keep the highlight on its value."""
        if self not in self.app.screen_stack:  # it closed while its rows were being fetched
            return
        before, self._rows = self.row, self.rows(self._search.value.strip())[:MOST]
        self._list.set_options(row.content() for row in self._rows)
        same = (at for at, row in enumerate(self._rows) if before and row.value == before.value)
        self._list.highlighted = next(same, 0 if self._rows else None)
        self.on_option_list_option_highlighted()

    def on_input_changed(self) -> None:
        self._list.highlighted = None
        self.fill()

    def on_option_list_option_highlighted(self) -> None:
        detail = self.row.detail if self.row else "Nothing here."
        self._detail.update(Content(inert(detail[:4000])))

    def action_move(self, how: str) -> None:
        getattr(self._list, f"action_{how}")()

    def on_input_submitted(self) -> None:
        if self.row and self.app.screen is self:
            self.choose(self.row.value)

    on_option_list_option_selected = on_input_submitted
