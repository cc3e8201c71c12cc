"""The obvious way to show cards in Textual, one widget each. Run alone, it streams one thought."""

from textual.app import App
from textual.containers import VerticalScroll
from textual.widgets import Input, Static

WORDS = [f"word{n:03}" for n in range(600)]
RATE = 50  # tokens a second


class PlainWidgets(App):
    AUTO_FOCUS = "Input"
    CSS = "Static { border-left: thick $primary; background: $boost; }"

    def __init__(self, texts=(), stream=False):
        super().__init__()
        self.panel = VerticalScroll(*map(Static, texts))
        self.stream, self.shown = stream, 0

    def compose(self):
        yield self.panel
        yield Input()

    def on_mount(self):
        self.panel.scroll_end(animate=False)
        if self.stream:
            self.set_interval(1 / RATE, self.next_word)

    def next_word(self):
        self.shown += 1
        self.panel.children[-1].update(" ".join(WORDS[: self.shown]))
        self.panel.scroll_end(animate=False)


if __name__ == "__main__":
    PlainWidgets(["An earlier card."] * 30 + [""], stream=True).run()
