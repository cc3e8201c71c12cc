"""Two runs side by side."""

from textual.strip import Strip

from tui.app.screens.page import Page
from tui.app.widgets.drawing import WIDE, Look, draw
from tui.app.widgets.line import colours_of, strip
from tui.app.widgets.panel import Panel
from tui.present import compare
from tui.present.cards import Card


class _Pairs(Panel):
    def __init__(self, left: compare.Side, right: compare.Side) -> None:
        heads = [Card("task", WIDE, side.title, footer=side.totals) for side in (left, right)]
        self.pairs = [(heads[0], heads[1]), *compare.rows(left, right)]
        super().__init__((one or other or heads[0] for one, other in self.pairs), follow=False)
        differing = (at for at, pair in enumerate(self.pairs) if at and compare.differ(*pair))
        self.first = next(differing, None)

    def rows_of(self, index: int) -> list[Strip]:
        colours, width = colours_of(self), self.size.width - 2
        half, back = (width - 1) // 2, colours.background
        unfolded = self.cards[index] in self._unfolded
        look = Look(half, colours, True, index == self.selected, unfolded)
        left, right = (draw(card, look) if card else [] for card in self.pairs[index])
        blank, gap = strip([], half, colours, back), strip([], 1, colours, back)
        rows = [
            Strip.join([(left[y:] or [blank])[0], gap, (right[y:] or [blank])[0]])
            for y in range(max(len(left), len(right)))
        ]
        if index == self.first:
            rule = " first difference ".center(width, "─")
            rows.insert(0, strip([(rule, "stopped bold")], width, colours, back))
        return rows + [Strip([])] * (index == 0)


class Compare(Page):
    BINDINGS = [("d", "difference")]
    KEYS = [("d", "first difference"), ("↑↓", "move"), ("enter", "unfold"), ("esc", "back")]

    def __init__(self, left: compare.Side, right: compare.Side) -> None:
        self._pairs = _Pairs(left, right)
        same = "" if self._pairs.first else ": the runs do not differ"
        super().__init__(f"Compare{same}", panel=self._pairs)

    def action_difference(self) -> None:
        self.panel.select(self._pairs.first)
