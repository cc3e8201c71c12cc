"""One row of styled text, and the styles that all the widgets draw with."""

import functools
from collections.abc import Awaitable, Iterable, Sequence
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.dom import DOMNode
from textual.reactive import reactive
from textual.strip import Strip
from textual.widget import Widget

from agent.support.files import InputError
from tui.present.colours import Colours
from tui.present.safe import inert

Part = tuple[str, str]  # text, and a colour's name with any attributes: "accent bold"
Keys = Sequence[tuple[str, str]]


def colours_of(node: DOMNode) -> Colours:
    colours: Colours = node.app.colours  # type: ignore[attr-defined]
    return colours


def copy(node: Widget, text: str, said: str = "Copied.") -> None:
    if text:
        node.app.copy_to_clipboard(text)
        node.notify(said, timeout=2)


async def explained(node: Widget, work: Awaitable[object]) -> None:
    """Bad input gets a message."""
    try:
        await work
    except InputError as error:
        node.notify(inert(str(error)), severity="warning", timeout=8, markup=False)


@functools.cache
def style(colours: Colours, spec: str, background: str) -> Style:
    name, *attributes = spec.split()
    colour = colours.kinds.get(name) or getattr(colours, name)
    flags: dict[str, Any] = dict.fromkeys(attributes, True)
    return Style(color=colour, bgcolor=background, **flags)


def strip(parts: Iterable[Part], width: int, colours: Colours, background: str) -> Strip:
    segments = [Segment(text, style(colours, spec, background)) for text, spec in parts if text]
    return Strip(segments).adjust_cell_length(width, style(colours, "text", background))


def length(parts: Iterable[Part]) -> int:
    return sum(cell_len(text) for text, _ in parts)


class Line(Widget):
    def __init__(self, *parts: Part, id: str | None = None) -> None:
        super().__init__(id=id)
        self._parts = list(parts)

    def parts(self, width: int) -> list[Part]:
        return self._parts

    def show(self, *parts: Part) -> None:
        self._parts = list(parts)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width, back = self.size.width, self.background_colors[1].hex6
        parts = [(inert(text).replace("\n", " "), spec) for text, spec in self.parts(width)]
        return strip(parts, width, colours_of(self), back)


class KeyLine(Line):
    """A row of key hints. If they do not all fit, those before the last one are dropped first."""

    hints = reactive[Keys](())

    def __init__(self, hints: Keys = ()) -> None:
        super().__init__()
        self.hints = hints

    def parts(self, width: int) -> list[Part]:
        pairs = [[(f" {key}", "accent bold"), (f" {label} ", "quiet")] for key, label in self.hints]
        while len(pairs) > 1 and sum(map(length, pairs)) > width:
            del pairs[-2]
        return [part for pair in pairs for part in pair]
