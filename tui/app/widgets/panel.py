"""A scrolling list of cards that stays fast however many cards it has.

Only the cards on screen are drawn. The scroll position is a card and a row within that card, so
the total height is never needed.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from tui.app.widgets.drawing import PAGE, WIDE, Look, draw
from tui.app.widgets.line import changed, colours_of, style
from tui.present.cards import Card

Position = tuple[int, int]  # the index of a card, and a row within that card
FRAME = 0.06  # seconds between redraws while text streams


class Panel(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("home,g", "first"),
        Binding("end,G", "last"),
        Binding("enter", "fold"),
    ]

    @dataclass
    class Opened(Message):
        """A card is too long to unfold in place, and needs a page of its own."""

        card: Card

    def __init__(self, cards: Iterable[Card] = (), *, follow: bool = True) -> None:
        super().__init__()
        self.cards, self.follow = list(cards), follow
        # True while more cards are coming. Blank rows are then left below the last card, to scroll
        # less often: each scroll repaints every row.
        self.live = False
        self.selected: int | None = None
        self.mark = ""
        self._top: Position = (0, 0)
        self._unfolded: set[Card] = set()
        self._drawn: dict[Card, tuple[object, list[Strip]]] = {}
        self._rows: list[tuple[int, Strip]] = []
        self._redraw_due, self._last = False, 0.0

    @property
    def card(self) -> Card | None:
        return None if self.selected is None else self.cards[self.selected]

    def load(self, cards: Iterable[Card], *, follow: bool = True) -> None:
        self.cards, self.follow, self.selected, self._top = list(cards), follow, None, (0, 0)
        self._unfolded.clear()
        self.touch()

    def add(self, *cards: Card) -> None:
        self.cards += cards
        self.touch()

    def show_from_top(self, cards: list[Card]) -> bool:
        """Add cards, and keep the start of the first in view. Return whether all of them fit."""
        start, self.follow = (len(self.cards), 0), True
        self.add(*cards)
        if not self.size.height or self._bottom() > start:  # with no size, assume the worst
            self._top, self.follow = start, False
        return self.follow

    def discard(self, *cards: Card) -> None:
        """Remove cards. The search starts at the end, so it is quick for recent ones."""
        chosen, gone = self.card, set(cards)
        at = len(self.cards)
        while gone and (at := at - 1) >= 0:
            if self.cards[at] in gone:
                gone.remove(self.cards.pop(at))
                if self.selected is not None and at < self.selected:
                    self.selected -= 1
        self.selected = None if chosen in cards else self.selected
        self.touch()

    def touch(self) -> None:
        """Redraw soon, and at most once a frame."""
        if not self._redraw_due and self.is_attached:
            self._redraw_due = True
            self.set_timer(max(0.001, self._last + FRAME - time.monotonic()), self.redraw)

    def select(self, index: int | None, mark: str = "") -> None:
        self.selected, self.mark = index, mark
        if index is not None:
            end = (index, len(self.rows_of(index)))
            self._go_to(min(max(self._top, self._shift(end, -self.size.height)), (index, 0)))
        self.redraw()

    def rows_of(self, index: int) -> list[Strip]:
        """The rows of one card. They are cached until its text or look changes."""
        card, before = self.cards[index], self.cards[index - 1] if index else None
        selected, colours = index == self.selected, colours_of(self)
        numbered = before is None or before.step != card.step
        unfolded, mark = card in self._unfolded, self.mark if selected else ""
        look = Look(self.size.width - 2, colours, numbered, selected, unfolded, mark)
        gap = before is not None and card.label not in ("", WIDE) and (numbered or not card.step)
        key = look, gap, card.text, card.aside, card.typing
        if (drawn := self._drawn.get(card)) is None or drawn[0] != key:
            if len(self._drawn) > 300:
                self._drawn.clear()
            drawn = self._drawn[card] = key, [Strip([])] * gap + draw(card, look)
        return drawn[1]

    def _shift(self, position: Position, rows: int) -> Position:
        """The position `rows` further down, or further up if `rows` is negative."""
        index, row = position[0], position[1] + rows
        while row < 0 and index > 0:
            index -= 1
            row += len(self.rows_of(index))
        while index < len(self.cards) and row >= (height := len(self.rows_of(index))):
            index, row = index + 1, row - height
        return index, max(row, 0)

    def _bottom(self, spare: int = 0) -> Position:
        """The scroll position that shows the last card's end, with `spare` blank rows below."""
        return self._shift((len(self.cards), 0), spare - self.size.height)

    def _go_to(self, top: Position) -> None:
        self._top, self.follow = top, top >= self._bottom()

    def scroll_rows(self, rows: int) -> None:
        self._go_to(self._shift(min(self._top, self._bottom()) if rows < 0 else self._top, rows))
        self.redraw()

    def redraw(self) -> None:
        self._redraw_due, self._last = False, time.monotonic()
        width, height = self.size
        if not width or not height:
            return
        bottom = self._bottom()
        if not self.follow:
            self._top = self._shift(min(self._top, bottom), 0)
        elif not self.live or self._top >= (len(self.cards), 0):
            self._top = bottom
        elif self._top < bottom:
            self._top = self._bottom(spare=height // 3)
        old, self._rows = self._rows, self._visible(width, height, scrolls=bottom > (0, 0))
        if len(old) != len(self._rows):
            self.refresh()
            return
        for y, ((_, before), (_, row)) in enumerate(zip(old, self._rows, strict=True)):
            if before != row and (region := changed(before, row, y)):
                self.refresh(region)

    def _visible(self, width: int, height: int, scrolls: bool) -> list[tuple[int, Strip]]:
        (index, skip), colours = self._top, colours_of(self)
        rows: list[tuple[int, Strip]] = []
        while len(rows) < height and index < len(self.cards):
            rows += [(index, row) for row in self.rows_of(index)[skip : skip + height]]
            index, skip = index + 1, 0
        rows = (rows + [(-1, Strip([]))] * height)[:height]
        share = 1 if self.follow else self._top[0] / max(1, len(self.cards) - index + self._top[0])
        thumb = range(at := round(min(share, 1) * (height - 2)), at + 2) if scrolls else ()
        plain = style(colours, "quiet", colours.background)
        edge, bar = Segment(" ", plain), Segment("▐", plain)
        for y, (at, row) in enumerate(rows):
            filled = row.extend_cell_length(width - 2, plain)
            rows[y] = at, Strip([edge, *filled, bar if y in thumb else edge])
        return rows

    def render_line(self, y: int) -> Strip:
        if y < len(self._rows):
            return self._rows[y][1]
        return Strip.blank(self.size.width, self.rich_style)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.touch()

    def on_resize(self) -> None:
        if self.follow and self.size.area:  # what a smaller screen has pushed out comes back
            self._top = min(self._top, self._bottom())
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-3)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(3)

    def on_click(self, event: events.Click) -> None:
        index, row = self._rows[event.y] if event.y < len(self._rows) else (-1, Strip([]))
        if 0 <= index < len(self.cards):
            self.selected, self.mark = index, ""
            self.redraw()
            if event.chain == 2:
                self.action_fold()
            else:
                self.clicked(self.cards[index], row, event.x)

    def clicked(self, card: Card, row: Strip, x: int) -> None:
        """A card has been selected by a click, at this cell of this row."""

    def action_move(self, by: int) -> None:
        """Select the next or previous card. If this one runs off screen, scroll it first."""
        shown = [index for index, _ in self._rows if 0 <= index < len(self.cards)]
        if not shown:
            return
        at = self.selected
        if at is None or at not in shown:
            self.selected = shown[-1 if by < 0 else 0]
            self.redraw()
        elif shown.count(at) < len(self.rows_of(at)) and self._runs_off_screen(at, by):
            self.scroll_rows(3 * by)
        elif 0 <= at + by < len(self.cards):
            self.select(at + by)

    def _runs_off_screen(self, index: int, by: int) -> bool:
        """Whether the card runs off the screen: at the top if `by` < 0, else at the bottom."""
        if by < 0:
            return self._top > (index, 0)
        return self._shift(self._top, self.size.height)[0] == index

    def action_page(self, by: int) -> None:
        self.scroll_rows(by * max(1, self.size.height - 2))

    def action_first(self) -> None:
        self.select(0 if self.cards else None)

    def action_last(self) -> None:
        self.selected, self.follow = len(self.cards) - 1 if self.cards else None, True
        self.redraw()

    def action_fold(self) -> None:
        if card := self.card:
            if len(card.text) > PAGE:
                self.post_message(self.Opened(card))
            else:
                self._unfolded ^= {card}
                self.select(self.selected)
