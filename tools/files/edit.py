"""The `edit_file` tool: replace a piece of a file, and leave every other byte as it is."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from agent.conversation.state import caller
from agent.keys import HIDDEN, redact
from agent.support.files import plain_newlines
from agent.tool import Example, ToolError
from tools.files.changing import LARGEST, ChangingTool, line_end_of
from tools.files.hidden import AS_WRITTEN, restored, secrets_in, with_secrets

MOST_SHOWN = 40  # lines of the diff that the model is shown
EDITING = Example(
    "Mend the wrong word in hours.md.",
    [
        ("I need to read hours.md first.", "read_file", "hours.md", "# Hours\nClosed on Sundya."),
        (
            '"Sundya" is wrong. I replace only that.',
            "edit_file",
            {"path": "hours.md", "old": "Sundya", "new": "Sunday"},
            "The file was changed.",
        ),
    ],
    "It is done.",
    'I changed "Sundya" to "Sunday" in hours.md.',
    order=4,
)
TAB = 4  # columns
LINE_END = r"(?:\r\n|\r|(?<!\r)\n)"


class EditFile(ChangingTool):
    name = "edit_file"
    description = (
        "Replace one exact piece of text in a file.\n\n"
        "`old` must stand in the file once. To replace every match, pass all=true."
    )
    advanced = ("all",)
    examples = (EDITING,)

    def run(self, path: str, old: str, new: str, all: bool = False) -> str:
        note, diff = self._write({"path": path, "old": old, "new": new, "all": all})
        if (run := caller()) and run.model.small and not note:
            return "The file was changed."  # as in its worked example
        lines = [line[:300] for line in diff.split("\n")[2:]]
        if len(lines) > MOST_SHOWN:
            lines[MOST_SHOWN:] = [f"[{len(lines) - MOST_SHOWN} more lines]"]
        return "\n".join([f"The file was changed.{note}", *lines])

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        if real.stat().st_size > LARGEST:
            raise ToolError(f"the file is over the limit of {LARGEST // 2**20} MB.")
        data = real.read_bytes()
        text, encoding, doubt = self._decoded(real, data)
        if "\0" in text:
            raise ToolError("that is a binary file, not text.")
        old, new = plain_newlines(args["old"]), plain_newlines(args["new"])
        try:
            # With these errors, a byte that is not valid comes through unchanged. So does the BOM.
            text = data.decode(encoding, "surrogateescape")
            if text.encode(encoding, "surrogateescape") != data:
                raise ToolError(f"saving it as {encoding} would change other lines too.")
            text, note = _replaced(text, old, new, bool(args.get("all")))
            note += f" {doubt}" if doubt and not new.isascii() else ""
            return text.encode(encoding, "surrogateescape"), note
        except UnicodeError:
            raise ToolError(f"the file's encoding, {encoding}, cannot hold the new text.") from None


def _replaced(text: str, old: str, new: str, every: bool) -> tuple[str, str]:
    """The new text, and a note. A newline in `old` matches any kind of line end."""
    if not old:
        raise ToolError("old is empty. Give the text to replace, or use write_file.")
    secrets = secrets_in(text) if HIDDEN in old + new else []
    pattern = with_secrets(LINE_END.join(map(re.escape, old.split("\n"))), secrets)
    if loose := bool(old.strip()) and not re.search(pattern, text):
        pattern = with_secrets(loosely(old), secrets)
    _check_matches(text, old, pattern, every)
    line_end = line_end_of(text)

    def replacement(match: re.Match[str]) -> str:
        if HIDDEN in old:
            piece = restored(new, old, list(match.groups()), in_order=True)
        else:
            piece = restored(new, redact(text), secrets) if secrets else new
        if (fitted := reindented(piece, old, match[0], text) if loose else piece) is None:
            raise ToolError(f"old is nested otherwise in the file:\n{redact(match[0])[:2000]}")
        return fitted.replace("\n", line_end_of(match[0], line_end))

    changed, count = re.subn(pattern, replacement, text)
    if changed == text:
        raise ToolError("new is the same as what the file holds, so nothing was changed.")
    note = f" Matches replaced: {count}." if every else ""
    note += AS_WRITTEN * (changed.count(HIDDEN) > text.count(HIDDEN))
    return changed, note + " The indentation was fitted to the file's." * loose


def _check_matches(text: str, old: str, pattern: str, every: bool) -> None:
    found = [match.start() for match in re.finditer(f"(?={pattern})", text)]
    if not found:
        raise ToolError(f"old is not in the file. {_nearest(plain_newlines(redact(text)), old)}")
    if len(found) > 1 and not every:
        lines = ", ".join(str(plain_newlines(text[:at]).count("\n") + 1) for at in found[:10])
        raise ToolError(f"old stands {len(found)} times, on lines {lines}. Give more of the text.")


def _nearest(text: str, old: str) -> str:
    from rapidfuzz import fuzz, process

    lines, first = text.split("\n"), old.strip().partition("\n")[0][:200]
    best = process.extractOne(first, lines, scorer=fuzz.WRatio)
    if not (best and best[0].strip()):
        return "Nothing in it is like that."
    near = "\n".join(lines[best[2] : best[2] + old.strip().count("\n") + 1])
    return f"The nearest text is on line {best[2] + 1}:\n{near[:2000]}"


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
