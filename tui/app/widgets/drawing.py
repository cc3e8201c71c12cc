"""Draw one card as rows of cells. The work depends on what is shown, never on the text's size."""

import functools
import re
import textwrap
from dataclasses import replace
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agent.receipt import figures
from agent.support.text import clip
from tui.app.widgets.line import style
from tui.present.cards import Card, any_of, fold
from tui.present.colours import Colours
from tui.present.safe import inert

GUTTER = 15  # the step's number and the label
WIDE = "\0"  # as a label: the card has no gutter
CURSOR, UNFOLDS = "▏", " · enter unfolds"
FOLDED = 6  # rows
PAGE = 8_000  # characters that a card can show; a longer text opens in the reader
DIFF = {"+": "answer", "-": "failure", "@": "quiet"}
_console = Console(color_system="truecolor", force_terminal=True, width=200)


class Look(NamedTuple):
    width: int
    colours: Colours
    numbered: bool = False
    selected: bool = False
    unfolded: bool = False
    mark: str = ""  # a pattern to point out
    at: int = 0  # the character that has to show, if the text is longer than a page
    left: int = 0  # cells by which a table is scrolled


def draw(card: Card, look: Look) -> list[Strip]:
    colours, answer = look.colours, card.kind == "answer"
    if card.depth:
        margin = Segment("  ", style(colours, "text", colours.background))
        inner = draw(replace(card, depth=card.depth - 1), look._replace(width=look.width - 2))
        return [Strip([margin, *row]) for row in inner]
    back = colours.tinted(
        card.kind, 2.6 if look.selected else {"answer": 2, "task": 0}.get(card.kind, 1)
    )

    def pen(spec: str) -> Style:
        return style(colours, spec, back)

    narrow = look.width < (100 if card.diff or card.wide else 50)
    gutter = 1 if narrow or card.label == WIDE else GUTTER
    width = max(8, look.width - gutter - 2)
    rows = _body(card, look, width, back)
    for text, spec in ((card.warning, "stopped bold"), (card.footer, "quiet")):
        rows += [[Segment(row, pen(spec))] for row in _note(inert(text[:1000]), width)]
    number = str(card.step) if look.numbered and card.step else ""
    label = pen(f"{card.kind} bold" + " reverse" * (look.selected or answer))
    name = inert(card.label) if card.label != WIDE else ""
    head = [
        Segment(number.ljust(min(2, gutter)), pen("quiet")),
        Segment(name and f" {name} ", label),
    ]
    if gutter == 1 and name:
        rows.insert(0, head)
    if card.aside:
        _place(Segment(card.aside, pen("quiet")), rows, width, pen("text"))
    bar = Segment("█" if look.selected else "▌", pen(card.kind))
    blank = Strip([Segment(" " * gutter, pen("text"))])
    first = Strip(head).adjust_cell_length(gutter, pen("text")) if gutter > 1 else blank
    return [
        Strip([bar, *(blank if y else first), *row]).adjust_cell_length(look.width, pen("text"))
        for y, row in enumerate(rows)
    ]


def _note(text: str, width: int) -> list[str]:
    """A receipt's rows end between its parts, as far as each part fits a row."""
    rows: list[str] = []
    for part in filter(None, text.split(" · ")):
        if rows and cell_len(joined := f"{rows[-1]} · {part}") <= width:
            rows[-1] = joined
        else:
            rows += wrap(part, width)
    return rows


def _place(aside: Segment, rows: list[list[Segment]], width: int, plain: Style) -> None:
    for row in (rows[0], rows[-1], []):
        if (gap := width - Segment.get_line_length(row) - aside.cell_length) >= 2 or not row:
            if not row and row is not rows[0]:
                rows.append(row)
            row += [Segment(" " * max(gap, 0), plain), aside]
            return


def _body(card: Card, look: Look, width: int, back: str) -> list[list[Segment]]:
    colours = look.colours
    whole = look.unfolded or card.open or card.kind == "answer"
    start = max(0, look.at - PAGE // 2) if look.at > PAGE - 200 else 0
    page = "…" * bool(start) + card.text[start : start + PAGE], card.text[PAGE:], ""
    room = PAGE // FOLDED if card.wide else width
    text, more, end = page if whole else fold(card.text, FOLDED, room, card.label)
    text = inert(text).removesuffix("\n") + CURSOR * card.typing
    ink = {"notice": "quiet", "task": "text bold"}.get(card.kind, "text")
    plain = style(colours, ink, back)
    inks = DIFF if card.diff else {}

    def rows_of(text: str) -> list[list[Segment]]:
        pens = ((line, style(colours, inks.get(line[:1], ink), back)) for line in text.split("\n"))
        if card.wide:
            return [[Segment(_slice(line, look.left, width), pen)] for line, pen in pens]
        return [[Segment(row, pen)] for line, pen in pens for row in wrap(line, width)]

    prose = card.kind == "answer" and not card.open
    rows = _markdown(text, width, colours, plain) if prose else rows_of(text)
    if card.kind == "action" and (name := re.match(r"[\w-]+(?=\()", rows[0][0].text)):
        rest = Segment(rows[0][0].text[name.end() :], plain)
        rows[0] = [Segment(name[0], style(colours, "action bold", back)), rest]
    if card.shut and not whole:
        first = Segment(clip(text.partition("\n")[0], max(8, width - len(UNFOLDS))), plain)
        return [[first, Segment(UNFOLDS, style(colours, "quiet italic", back))]]
    if card.kind == "answer" or look.mark or card.marks:
        rows = [_marked(row, card, look) for row in rows]
    if more:
        hint = f"… {len(card.text):,} characters; enter shows all"
        rows.append([Segment(hint, style(colours, "quiet italic", back))])
    return rows + rows_of(inert(end).rstrip()) if end else rows


def _slice(line: str, left: int, width: int) -> str:
    row = Strip([Segment(line.expandtabs())])
    return row.crop(left, left + width - 1).text + "›" * (row.cell_length >= left + width)


def wrap(text: str, width: int) -> list[str]:
    return [row for line in text.split("\n") for row in _wrap_line(line.expandtabs(4), width)]


@functools.lru_cache(256)
def _wrap_line(line: str, width: int) -> list[str]:
    if cell_len(line) <= width:
        return [line]
    if cell_len(line) != len(line):
        return [row.plain.rstrip() for row in Text(line).wrap(_console, width)]
    # Each character is one cell. Rich would take a whole frame over a long streaming thought.
    return textwrap.wrap(line, width, break_on_hyphens=False) or [""]


def _markdown(text: str, width: int, colours: Colours, plain: Style) -> list[list[Segment]]:
    from rich.markdown import Markdown, TableElement
    from rich.theme import Theme

    from tui.present.markdown import parser

    class WholeCells(TableElement):
        def __rich_console__(self, *context: Any) -> Any:
            table: Any = next(iter(super().__rich_console__(*context)))
            for column in table.columns:
                column.overflow = "fold"  # or a long word would end in an ellipsis
            yield table

    document: Any = Markdown("", "ansi_dark" if colours.dark else "ansi_light", hyperlinks=False)
    document.elements = Markdown.elements | {"table_open": WholeCells}
    document.parsed = parser().parse(text)
    accented = ("code", "link", "link_url", "item.bullet", "item.number", "list", "table.header")
    styles = {f"markdown.{name}": colours.accent for name in accented}
    styles |= {f"markdown.{name}": colours.quiet for name in ("block_quote", "hr", "table.border")}
    styles |= {f"markdown.h{level}": "bold" for level in range(1, 7)}
    with _console.use_theme(Theme(styles)):
        lines = _console.render_lines(document, _console.options.update(width=width), pad=False)
    # A link's %1b turns into its character only now, so this is made inert again.
    rows = [[Segment(inert(s.text), plain + s.style) for s in line] for line in lines]
    while rows and not "".join(segment.text for segment in rows[0]).strip():
        del rows[0]
    return rows or [[Segment(row, plain)] for row in wrap(text, width)]


def _marked(row: list[Segment], card: Card, look: Look) -> list[Segment]:
    text = Text.assemble(*((part.text, part.style or "") for part in row))
    for figure in figures.find(text.plain) if card.kind == "answer" else ():
        wrong = figure.text in getattr(card.event, "unsupported", ())
        pen = f"{look.colours.kinds['stopped']} bold reverse" if wrong else "underline"
        text.stylize(pen, figure.start, figure.end)
    text.highlight_regex(look.mark or any_of(card.marks), "bold reverse")
    return list(text.render(_console))


def pages(card: Card) -> list[Card]:
    """A long text as several open cards, so that only those on screen are ever drawn."""
    parts: list[str] = []
    at, text = 0, card.text
    while at < len(text) or not parts:
        end = at + PAGE // 2
        if end < len(text) and (newline := text.rfind("\n", at, end)) > at:
            end = newline + 1
        parts.append(text[at:end].removesuffix("\n"))
        at = end
    first = replace(card, text=parts[0], open=True)
    label = WIDE if card.label == WIDE else ""
    return [first, *(replace(first, label=label, text=part) for part in parts[1:])]
