"""The first screen: what this is, and the demos."""

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from tui import demos
from tui.app.widgets.drawing import wrap
from tui.app.widgets.line import Part, colours_of, strip
from tui.present.safe import inert

LOOP: list[Part] = [
    *(("Thought", "thought bold"), (" → ", "quiet"), ("Action", "action bold"), (" → ", "quiet")),
    *(("Observation", "observation bold"), (" → … → ", "quiet"), ("Answer", "answer bold")),
]
ABOUT = "A ReAct agent that you can watch, pause and rewind.", "quiet"
COURSE = "Type /learn to build your own, in ten exercises.", "text"
DEMOS = [("Demos", "text bold"), ("  recorded replies, real tools, no key", "quiet")]


class Welcome(Widget):
    ALLOW_SELECT = False

    def __init__(self, notices: list[str]) -> None:
        super().__init__()
        self.titles = demos.titles()
        self.at, self.notices, self.model = 0, notices, ""
        self._first = 0  # the row of the first demo

    @property
    def demo(self) -> str:
        return demos.NAMES[self.at]

    def steer(self, by: int) -> bool:
        if not (self.display and 0 <= self.at + by < len(demos.NAMES)):
            return False
        self.at += by
        self.refresh()
        return True

    def _rows(self) -> list[list[Part]]:
        width, height = self.size
        top: list[list[Part]] = [LOOP, [ABOUT], [COURSE], []]
        listed = [DEMOS]
        for name, title in self.titles.items():
            chosen = name == self.demo
            mark = f"{'▸' if chosen else ' '} {name:<9}", "accent" + " bold reverse" * chosen
            listed.append([mark, (f" {title}", "text" if chosen else "quiet")])
        text_width = max(20, width - self._margin - 2)
        bottom: list[list[Part]] = []
        for text, ink in ((self.model, "text"), ("\n".join(self.notices), "stopped")):
            if text:
                bottom += [[], *([(row, ink)] for row in wrap(inert(text), text_width))]
        if len(top + listed + bottom) > height:
            top = []
        top = [[]] * max(0, (height - len(top + listed + bottom)) // 2) + top
        self._first = len(top) + 1
        return top + listed + bottom

    @property
    def _margin(self) -> int:
        return max(2, (self.size.width - 60) // 2)

    def render_line(self, y: int) -> Strip:
        rows, colours = self._rows(), colours_of(self)
        parts = [(" " * self._margin, "text"), *(rows[y] if y < len(rows) else [])]
        return strip(parts, self.size.width, colours, colours.background)

    async def on_click(self, event: events.Click) -> None:
        if self.steer(event.y - self._first - self.at):
            await self.screen.run_action("demo")
