"""Full-screen pages of cards."""

from collections.abc import Iterable
from itertools import zip_longest

from textual.binding import Binding
from textual.strip import Strip

from tui.app import keymap
from tui.app.screens.dialog import Overlay
from tui.app.widgets.drawing import WIDE, draw, pages
from tui.app.widgets.line import Keys, colours_of, copy, strip
from tui.app.widgets.panel import Panel
from tui.present import compare
from tui.present.cards import Card, Kind


class Page(Overlay):
    BINDINGS = [("q,f1", "dismiss")]
    KEYS: Keys = [
        ("↑↓", "move"),
        ("pgup pgdn", "scroll"),
        ("/", "find"),
        ("c", "copy"),
        ("esc", "back"),
    ]

    def __init__(self, title: str, cards: Iterable[Card] = ()) -> None:
        self.panel = Panel(cards, follow=False)
        super().__init__(title, self.panel)


class Reader(Page):
    """All of one long card."""

    BINDINGS = [Binding("c", "copy", priority=True)]

    def __init__(self, card: Card) -> None:
        whole = pages(Card(card.kind, WIDE, card.text, diff=card.diff, wide=card.wide))
        super().__init__(f"{card.label}: {len(card.text):,} characters", whole)
        self._text = card.text

    def action_copy(self) -> None:
        copy(self, self._text)


class Help(Page):
    def __init__(self) -> None:
        def card(kind: Kind, label: str, keys: Keys, commands: list[keymap.Command]) -> Card:
            rows = [*keys, *((c.shown or f"/{c.word}", c.help) for c in commands)]
            return Card(kind, label, "\n".join(f"{k:<13} {text}" for k, text in rows), open=True)

        typing = [
            ("enter", "Run the task; it follows up on the last one"),
            ("^j", "New line"),
            ("↑ ↓", "Earlier tasks"),
            ("tab", "Complete. With no text, go to the cards"),
        ]
        moving = [
            ("↑ ↓ j k", "Select a card"),
            ("enter", "Fold or unfold it"),
            ("← →", "Scroll a wide table"),
            ("/ n N", "Find; the next match, and the previous"),
            ("end", "Follow the run"),
        ]
        cards = [
            card("thought", "Typing", typing, []),
            card("action", "Anywhere", [("^p", "Search all commands")], keymap.ANYWHERE),
            card("observation", "On a card", moving, keymap.ON_A_CARD),
        ]
        super().__init__("Keys  (^ is Ctrl)", cards)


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
        look = self.look(index)._replace(width=half, numbered=True)
        left, right = (draw(card, look) if card else [] for card in self.pairs[index])
        blank, gap = strip([], half, colours, back), strip([], 1, colours, back)
        rows = [Strip.join([a, gap, b]) for a, b in zip_longest(left, right, fillvalue=blank)]
        if index == self.first:
            rule = " first difference ".center(width, "─")
            rows.insert(0, strip([(rule, "stopped bold")], width, colours, back))
        return rows + [Strip([])] * (index == 0)


class Compare(Overlay):
    BINDINGS = [("q", "dismiss"), ("d", "difference")]
    KEYS = [("d", "first difference"), ("↑↓", "move"), ("enter", "unfold"), ("esc", "back")]

    def __init__(self, left: compare.Side, right: compare.Side) -> None:
        self.panel = _Pairs(left, right)
        super().__init__(
            "Compare" + ": the runs do not differ" * (not self.panel.first), self.panel
        )

    def action_difference(self) -> None:
        self.panel.select(self.panel.first)
