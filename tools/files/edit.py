"""The `edit_file` tool: replace one piece of a file, and leave every other byte as it is."""

import re
from pathlib import Path
from typing import Any

from agent.files import decode, plain_newlines
from agent.tool import ToolError
from tools.files.base import require_file
from tools.files.changing import LARGEST, ChangingTool, line_end_of
from tools.files.examples import EDITING


class EditFile(ChangingTool):
    name = "edit_file"
    description = "Replace one exact piece of text in a file."
    examples = (EDITING,)

    def run(self, path: str, old: str, new: str) -> str:
        return self._write({"path": path, "old": old, "new": new}) or "The file was changed."

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        require_file(real)
        if real.stat().st_size > LARGEST:
            raise ToolError(f"the file is over the limit of {LARGEST // 2**20} MB.")
        data = real.read_bytes()
        text, encoding, _ = decode(data)
        if "\0" in text:
            raise ToolError("that is a binary file, not text.")
        # With these errors, a byte that is not UTF-8 comes through unchanged. So does the BOM.
        text = data.decode(encoding, "surrogateescape")
        start, end = _the_match(text, plain_newlines(args["old"]))
        new = plain_newlines(args["new"]).replace("\n", line_end_of(text[start:end], text))
        try:
            return (text[:start] + new + text[end:]).encode(encoding, "surrogateescape"), ""
        except UnicodeEncodeError:
            raise ToolError(f"the file's encoding, {encoding}, cannot hold the new text.") from None


def _the_match(text: str, old: str) -> tuple[int, int]:
    """Where `old` stands. A newline in it matches any kind of line end."""
    if not old:
        raise ToolError("old is empty. Give the text to replace, or use write_file.")
    pattern = r"(?:\r\n|\r|(?<!\r)\n)".join(map(re.escape, old.split("\n")))
    found = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
    if len(found) > 1:
        lines = ", ".join(str(plain_newlines(text[:at]).count("\n") + 1) for at, _ in found[:10])
        raise ToolError(f"old stands {len(found)} times, on lines {lines}. Give more of the text.")
    if not found:
        raise ToolError(f"old is not in the file. {_nearest(plain_newlines(text), old)}")
    return found[0]


def _nearest(text: str, old: str) -> str:
    from rapidfuzz import fuzz, process

    lines, first = text.split("\n"), old.strip().partition("\n")[0][:200]
    best = process.extractOne(first, lines, scorer=fuzz.WRatio)
    if not (best and best[0].strip()):
        return "Nothing in it is like that."
    near = "\n".join(lines[best[2] : best[2] + old.strip().count("\n") + 1])
    return f"The nearest text is on line {best[2] + 1}:\n{near[:2000]}"
