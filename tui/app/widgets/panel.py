"""A scrolling list of cards that stays fast however many cards it has.

Only the cards on screen are drawn. The scroll position is a card and a row within that card, so
the total height is never needed.
"""

import bisect
import itertools
import re
import time
from collections.abc import Iterable
from dataclasses import replace

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tui.app.screens.dialog import Dialog
from tui.app.widgets.drawing import PAGE, WIDE, Look, draw
from tui.app.widgets.line import colours_of, copy, style
from tui.present.cards import Card

Position = tuple[int, int]  # the index of a card, and a row within that card
MOST_MATCHES = 10_000
FRAME = 0.06  # seconds between redraws while text streams


def _changed(old: Strip, new: Strip, y: int) -> Region | None:
    """The part of row `y` that differs. Repainting only that sends fewer bytes over SSH."""
    if not len(old.text) == len(new.text) == old.cell_length == new.cell_length:
        return Region(0, y, new.cell_length, 1)  # it has wide characters, or a new width
    before, after = ([(c, s.style) for s in row for c in s.text] for row in (old, new))
    cells = [x for x, (one, other) in enumerate(zip(before, after, strict=True)) if one != other]
    return Region(cells[0], y, cells[-1] - cells[0] + 1, 1) if cells else None


class Panel(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS = [
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("pageup", "page(-1)"),
        ("pagedown,space", "page(1)"),
        ("home,g", "first"),
        ("end,G", "last"),
        ("enter", "fold"),
        ("c", "copy"),
        ("left", "sideways(-1)"),
        ("right", "sideways(1)"),
        ("slash,ctrl+f", "find"),
        ("n", "match(1)"),
        ("N", "match(-1)"),
        ("escape", "search(None)"),
    ]

    def __init__(self, cards: Iterable[Card] = (), *, follow: bool = True) -> None:
        super().__init__()
        self.cards, self.follow = list(cards), follow
        # True while more cards are coming. Blank rows are then left below the last card, to scroll
        # less often: each scroll repaints every row.
        self.live = False
        self.selected: int | None = None
        self.pointed: Card | None = None  # while it is selected, `_mark` and `_at` apply to it
        self._mark, self._at, self._left = "", 0, 0  # see `Look`
        self._words, self._match = "", 0  # of the search that is on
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
        chosen, self.cards = self.card, [card for card in self.cards if card not in cards]
        self.selected = self.cards.index(chosen) if chosen and chosen not in cards else None
        self.touch()

    def touch(self) -> None:
        """Redraw soon, and at most once a frame."""
        if not self._redraw_due and self.is_attached:
            self._redraw_due = True
            self.set_timer(max(0.001, self._last + FRAME - time.monotonic()), self.redraw)

    def select(self, index: int | None) -> None:
        self.selected, self.pointed, self._left = index, None, 0
        if index is None:
            self._words = ""
        else:
            end = (index, len(self.rows_of(index)))
            self._go_to(min(max(self._top, self._shift(end, -self.size.height)), (index, 0)))
        self.redraw()

    def point_out(self, index: int, pattern: str, at: int) -> None:
        """Select a card, mark a pattern in it, and bring character `at` of its text into view."""
        card = self.cards[index]
        column = at - card.text.rfind("\n", 0, at)
        self.selected, self.pointed, self._mark, self._at = index, card, pattern, at
        self._left = max(0, column - self.size.width // 2) if card.wide else 0
        rows = len(draw(replace(card, text=card.text[: at + 1]), self.look(index)))
        self._go_to(self._shift((index, 0), rows - self.size.height // 2))
        self.focus()
        self.redraw()

    def look(self, index: int) -> Look:
        card, selected = self.cards[index], index == self.selected
        numbered = not index or self.cards[index - 1].step != card.step
        mark, at = (self._mark, self._at) if selected and card is self.pointed else ("", 0)
        unfolded, width = card in self._unfolded or bool(mark), self.size.width - 2
        return Look(width, colours_of(self), numbered, selected, unfolded, mark, at, self._left)

    def rows_of(self, index: int) -> list[Strip]:
        """The rows of one card. They are cached until its text or look changes."""
        card, look = self.cards[index], self.look(index)
        goes_on = card.label in ("", WIDE, "Source") or (card.step and not look.numbered)
        gap = index > 0 and not goes_on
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
        for y, (_, row) in enumerate(self._rows):
            before = old[y][1] if y < len(old) else Strip([])
            if before != row and (region := _changed(before, row, y)):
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
        if event.y < len(shown := self.shown()):
            self.selected = shown[event.y]
            self.redraw()
            if event.chain == (1 if self.cards[self.selected].shut else 2):
                self.action_fold()

    def shown(self) -> list[int]:
        """For each row on screen, the index of its card."""
        return [index for index, _ in self._rows if 0 <= index < len(self.cards)]

    def action_move(self, by: int) -> None:
        """Select the next or previous card. If this one runs off screen, scroll it first."""
        shown, at = self.shown(), self.selected
        if at is None or at not in shown:
            self.selected = shown[-1 if by < 0 else 0] if shown else None
            self.redraw()
        elif shown.count(at) < len(self.rows_of(at)) and self._runs_off_screen(at, by):
            self.scroll_rows(3 * by)
        else:
            onward = range(at + by, len(self.cards) if by > 0 else -1, by)
            if (index := next(filter(self.rows_of, onward), None)) is not None:
                self.select(index)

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
                self.app.open_in_reader(card)  # type: ignore[attr-defined]
            else:
                self._unfolded ^= {card}
                self.select(self.selected)

    @property
    def text(self) -> str:
        """Of the selected card, or else of the last."""
        return (self.card or self.cards[-1]).text if self.cards else ""

    def action_copy(self) -> None:
        copy(self, self.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key that has nothing to do here is left to the screen."""
        if action == "sideways":
            return any(self.cards[at].wide for at in self.shown())
        return action not in ("match", "search") or bool(self._words)

    def action_sideways(self, by: int) -> None:
        if by < 0 or any(row.text[:-1].rstrip().endswith("›") for _, row in self._rows):
            self._left = max(0, self._left + by * (self.size.width // 4))
            self.redraw()

    def action_find(self) -> None:
        self.app.push_screen(Dialog("Find", str.strip), self.action_search)

    def action_search(self, words: str | None) -> None:
        """With no words, the search ends."""
        self._words = words or ""
        if words:
            self.action_match(0)

    def action_match(self, by: int) -> None:
        """Show the next or the previous match, or for 0 the nearest."""
        pattern = f"(?i){re.escape(self._words)}"
        texts = enumerate(card.text for card in self.cards)
        every = ((at, hit.start()) for at, text in texts for hit in re.finditer(pattern, text))
        self.app.clear_notifications()
        if found := list(itertools.islice(every, MOST_MATCHES)):
            nearest = min(bisect.bisect(found, (self._top[0], -1)), len(found) - 1)
            self._match = (self._match + by) % len(found) if by else nearest
            self.point_out(found[self._match][0], pattern, found[self._match][1])
            self.notify(f"{self._match + 1} of {len(found):,} · n next · N previous", timeout=3)
        else:
            self._words = ""
            self.notify("Not found.", timeout=3)
