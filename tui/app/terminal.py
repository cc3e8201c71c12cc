"""Fit the app to what the terminal can show."""

import locale
import os
import unicodedata
from dataclasses import replace

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

from tui.present.colours import Colours

_STAND_INS = {
    "─━═▔▁–—": "-",
    "│┃║▌▐▏▕▎▊·": "|",
    "╭╮╰╯┌┐└┘├┤┬┴┼┏┓┗┛": "+",
    "█■▶": "#",
    "□…": ".",
    "▸›→": ">",
    "←": "<",
    "↑": "^",
    "↓▾": "v",
    "×": "x",
    "•●": "*",
    "○": "o",
    "“”": '"',
    "‘’": "'",
    "▀▄▂▃▅▆▇\xa0": " ",
}
_ASCII = {character: plain for group, plain in _STAND_INS.items() for character in group}


def ascii_only() -> bool:
    """Whether to draw only ASCII, because the locale is not UTF-8.

    This goes by the locale's name, because over SSH the locale itself is often not installed.
    """
    ctype = os.environ.get("LC_CTYPE")
    ctype = None if ctype == "C.UTF-8" else ctype  # Python sets that itself, to hide LANG=C
    name = os.environ.get("LC_ALL") or ctype or os.environ.get("LANG")
    if name and "_" in name and "." not in name:  # such as en_IN, which names no encoding
        name = locale.getencoding()
    return bool(name and "utf" not in name.lower())


class Ascii(LineFilter):
    """Replaces each character by ASCII of the same width."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isascii() else segment._replace(text=_to_ascii(segment.text))
            for segment in segments
        ]


def _to_ascii(text: str) -> str:
    def plain(character: str) -> str:
        base = unicodedata.normalize("NFD", character)[0]
        return _ASCII.get(character) or (base if base.isascii() else "?" * cell_len(character))

    width = cell_len(text)
    return "".join(map(plain, text))[:width].ljust(width)


def fitted(colours: Colours, system: str | None) -> Colours:
    """Adapt a theme to the terminal's colour system: "truecolor", "256" or fewer colours.

    A terminal rounds each colour to one that it has. That makes tinted backgrounds garish and
    pastel colours alike, so we pick plainer ones.
    """
    if system == "truecolor":
        return colours
    dark = colours.dark
    if system == "256":
        back, surface = ("#121212", "#262626") if dark else ("#ffffff", "#eeeeee")
        return replace(colours, background=back, surface=surface, grey_tints=True)
    back, text, grey = (
        ("#000000", "#ffffff", "#c0c0c0") if dark else ("#ffffff", "#000000", "#555555")
    )
    on, off = ("ff", "55") if dark else ("aa", "00")
    # Each digit turns red, green or blue on: "101" is magenta.
    mixes = {"thought": "101", "action": "011", "observation": "010", "failure": "100"}
    mixes |= {"repair": "110", "answer": "010", "stopped": "110"}
    kinds = {
        kind: "#" + "".join(on if bit == "1" else off for bit in mix) for kind, mix in mixes.items()
    }
    kinds |= {"task": text, "notice": grey}
    return Colours(dark, back, back, text, grey, grey, kinds["action"], kinds, 0)


def theme_of(name: str, colours: Colours) -> Theme:
    return Theme(
        name,
        primary=colours.accent,
        accent=colours.accent,
        warning=colours.kinds["stopped"],
        error=colours.kinds["failure"],
        success=colours.kinds["answer"],
        foreground=colours.text,
        background=colours.background,
        surface=colours.surface,
        panel=colours.surface,
        dark=colours.dark,
        variables={
            **colours.kinds,
            "quiet": colours.quiet,
            "line": colours.line,
            "border": colours.accent,
            "block-cursor-background": colours.accent,
            "block-cursor-foreground": colours.background,
            "scrollbar": colours.line,
            "scrollbar-background": colours.background,
        },
    )
