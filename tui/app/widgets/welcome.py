"""The first screen: what this is, and the demos."""

from textual import events
from textual.content import Content
from textual.reactive import reactive
from textual.style import Style
from textual.widget import Widget

from tui import demos
from tui.app.widgets.drawing import wrap
from tui.present.safe import inert

ABOUT = """\
[$quiet][b $thought]Thought[/] → [b $action]Action[/] → [b $observation]Observation[/] → … → \
[b $answer]Answer[/]
A ReAct agent that you can watch, pause and rewind.[/]
Type /learn to build your own, in ten exercises.
"""
DEMOS = "[b]Demos[/]  [$quiet]recorded replies, real tools, no key[/]"


class Welcome(Widget):
    ALLOW_SELECT = False
    at, model = reactive(0), reactive("")

    def __init__(self, notices: list[str]) -> None:
        super().__init__()
        self.titles, self.notices = demos.titles(), notices

    def steer(self, by: int) -> bool:
        if moves := self.display and 0 <= self.at + by < len(self.titles):
            self.at += by
        return moves

    def render(self) -> Content:
        margin, rows = max(2, (self.size.width - 60) // 2), [Content.from_markup(DEMOS)]
        for at, (name, title) in enumerate(self.titles.items()):
            mark, look = ("▸", "$accent bold reverse") if at == self.at else (" ", "$accent")
            about = f" {title}", "" if at == self.at else "$quiet"
            row = Content.assemble((f"{mark} {name:<9}", look), about)
            rows.append(row.stylize(Style.from_meta({"demo": at})))
        for text, ink in ((self.model, ""), ("\n".join(self.notices), "$stopped")):
            lines = ["", *wrap(inert(text), max(20, self.size.width - margin - 2))]
            rows += [Content.styled(line, ink) for line in lines if text]
        if len(rows) + ABOUT.count("\n") < self.size.height:
            rows[:0] = Content.from_markup(ABOUT).split(allow_blank=True)
        return Content("\n").join(row.pad_left(margin) for row in rows)

    async def on_click(self, event: events.Click) -> None:
        if "demo" in event.style.meta:
            self.at = event.style.meta["demo"]
            await self.screen.run_action("demo")
