"""Find lines that a model has indented in its own way, and indent its new ones as the file does."""

import re
from collections import Counter
from itertools import pairwise

from agent.support.files import plain_newlines

TAB = 4  # columns
LINE_END = r"(?:\r\n|\r|(?<!\r)\n)"


def loosely(old: str) -> str:
    """A regex for the text, with any white space at the ends of its lines."""
    *whole, last = (re.escape(line.strip(" \t")) for line in old.split("\n"))
    lines = "".join(
        rf"[ \t]*{line}[ \t]*{LINE_END}" if line else rf"[ \t]*{LINE_END}" for line in whole
    )
    return rf"(?<![^\r\n\ufeff]){lines}" + (rf"[ \t]*{last}" if last else "")


def reindented(new: str, old: str, found: str, file: str) -> str | None:
    """`new`, moved as `old` must be to become `found`. None if the two differ in their nesting."""
    pairs = zip(old.split("\n"), plain_newlines(found).split("\n"), strict=True)
    indents = [(_width(theirs), _indent(ours)) for theirs, ours in pairs if theirs.strip()]
    lines, start = new.split("\n"), ""
    if _starts_at_a_letter(indents, lines):
        start = indents.pop(0)[1] + lines.pop(0) + "\n" * bool(lines)
    known = dict(indents)
    if any(_width(known[width]) != _width(indent) for width, indent in indents):
        return None
    usual = Counter(re.findall(r"(?m)^[ \t](?=[ \t]*[^\s*])", plain_newlines(file))).most_common(1)
    tabs = "\t" in ("".join(known.values()) or (usual[0][0] if usual else new))
    low, high = min(known), max(known)
    if low < high:
        scale = (_width(known[high]) - _width(known[low])) / (high - low)
    else:
        theirs = _step(f"{' ' * low}.\n" + "\n".join(lines))
        scale = ((TAB if tabs else _step(plain_newlines(file))) or theirs or 1) / (theirs or 1)

    def moved(line: str) -> str:
        near = min(known, key=lambda width: abs(width - _width(line)))
        columns = max(0, _width(known[near]) + round((_width(line) - near) * scale))
        made = "\t" * (columns // TAB) + " " * (columns % TAB) if tabs else " " * columns
        return known.get(_width(line), made) + line.lstrip(" \t") if line.strip() else ""

    return start + "\n".join(map(moved, lines)) if scale > 0 else None


def _starts_at_a_letter(indents: list[tuple[int, str]], new: list[str]) -> bool:
    """A model often leaves out the indentation of the first line, and of that alone."""
    (width, first), *rest = indents
    later = [*(width for width, _ in rest), *(_width(line) for line in new[1:] if line.strip())]
    if width or _width(new[0]) or not (rest and all(later)):
        return False
    in_place = all(width == _width(indent) for width, indent in rest)
    return bool(first) and (in_place or any(len(indent) <= len(first) for _, indent in rest))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(line: str) -> int:
    return len(_indent(line).expandtabs(TAB))


def _step(text: str) -> int:
    """The commonest change of indentation from one line to the next, or 0."""
    widths = (_width(line) for line in text.split("\n") if line.strip())
    steps = Counter(abs(b - a) for a, b in pairwise(widths) if abs(b - a) > 1)
    return min(steps, key=lambda step: (-steps[step], step), default=0)
