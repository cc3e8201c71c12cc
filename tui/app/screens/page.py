"""Full-screen pages of cards."""

from collections.abc import Iterable
from typing import Any

from textual.app import ComposeResult

from tui.app import keymap
from tui.app.screens.dialog import Overlay
from tui.app.widgets.drawing import WIDE, pages
from tui.app.widgets.line import KeyLine, Keys, Line
from tui.app.widgets.panel import Panel
from tui.present.cards import Card


class Page(Overlay[Any]):
    BINDINGS = [("escape,q", "dismiss"), ("c", "copy")]
    KEYS: Keys = [("↑↓", "move"), ("pgup pgdn", "scroll"), ("c", "copy"), ("esc", "back")]

    def __init__(self, title: str, cards: Iterable[Card] = (), panel: Panel | None = None) -> None:
        super().__init__()
        self.heading = Line((f" {title}", "text bold"), id="title")
        self.panel = panel or Panel(cards, follow=False)

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.panel
        yield KeyLine(self.KEYS)

    def copied(self) -> str:
        return self.panel.card.text if self.panel.card else ""

    def action_copy(self) -> None:
        if text := self.copied():
            self.app.copy_to_clipboard(text)
            self.notify("Copied.", timeout=2)


class Reader(Page):
    """All of one long card."""

    def __init__(self, card: Card) -> None:
        whole = pages(Card(card.kind, WIDE, card.text))
        super().__init__(f"{card.label}: {len(card.text):,} characters", whole)
        self._text = card.text

    def copied(self) -> str:
        return self._text


class Help(Page):
    BINDINGS = [("f1", "dismiss")]

    def __init__(self) -> None:
        def keys(commands: list[keymap.Command], *more: tuple[str, str]) -> str:
            rows = [*more, *((c.shown, c.help) for c in commands if c.key)]
            return "\n".join(f"{key:<10} {text}" for key, text in rows)

        typing = keys(
            [],
            ("enter", "Run the task; it follows up on the last one"),
            ("^j", "New line"),
            ("↑ ↓", "Earlier tasks"),
            ("tab", "Go to the cards, and back"),
        )
        palette = ("^p", "Search all commands")
        moving = (
            ("↑ ↓ j k", "Select a card"),
            ("enter", "Fold or unfold it"),
            ("end", "Follow the run"),
        )
        super().__init__(
            "Keys  (^ is Ctrl)",
            [
                Card("thought", "Typing", typing, open=True),
                Card("action", "Anywhere", keys(keymap.ANYWHERE, palette), open=True),
                Card("observation", "On a card", keys(keymap.ON_A_CARD, *moving), open=True),
            ],
        )
