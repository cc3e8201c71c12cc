"""The `read_file` tool. It gives a long file one page at a time."""

import codecs
import contextlib
from pathlib import Path
from typing import Any, BinaryIO

from agent.files import decode, plain_newlines
from agent.keys import redact_cut
from agent.tool import ToolError
from tools.files.base import FileTool, require_file
from tools.files.examples import READING
from tools.files.nearby import FILE_NAME
from tools.workspace.paths import confine, holds_private_key, is_secret

PAGE = 8_000  # bytes of one read
SAMPLE = 2**22  # bytes from which the encoding of a file is taken


class ReadFile(FileTool):
    name = "read_file"
    description = "Read a text file."
    examples, cue = (READING,), FILE_NAME

    def needs_approval(self, args: dict[str, Any]) -> bool:
        path = str(args.get("path", ""))
        with contextlib.suppress(ToolError), self._at(path) as real:
            if is_secret(Path(path.strip())) or is_secret(real):
                return True
            require_file(real)
            with real.open("rb") as file:
                return holds_private_key(file.read(PAGE))
        return False

    def preview(self, args: dict[str, Any]) -> str:
        real = confine(self.workspace, args["path"])
        return f"Read {real}\nIt may hold keys or passwords, which the model would see."

    def run(self, path: str, offset: int = 0) -> str:
        with self._at(path) as real:
            require_file(real)
            size = real.stat().st_size
            if offset and offset >= size:
                raise ToolError(f"the file has only {size} bytes.")
            with real.open("rb") as file:
                text, end = _page(file, offset if offset >= 0 else max(0, size + offset), size)
        if end < size:
            return f"{text}\n[{size - end} more bytes. To read on, call again with offset={end}]"
        return text or "The file is empty."


def _page(file: BinaryIO, start: int, size: int) -> tuple[str, int]:
    """The text from byte `start`, and the byte at which the next page starts."""
    text, encoding, doubt = decode(file.read(SAMPLE) + file.readline(SAMPLE))
    if "\0" in text[:PAGE] or text.startswith("%PDF-"):
        raise ToolError(f"that is a binary file of {size} bytes, not text.")
    newline = "\n".encode(encoding)
    start = file.seek(start - start % len(newline))
    data = file.read(PAGE)
    last = start + len(data) >= size
    if len(newline) == 1 and not last and (line_end := data.rfind(newline, PAGE // 2)) > 0:
        data = data[: line_end + 1]
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    text = decoder.decode(data, last).removeprefix("\ufeff")
    end = start + len(data) - len(decoder.getstate()[0])  # less half a character at the end
    text = redact_cut(plain_newlines(text), start=start > 0, end=not last)
    return (f"[{doubt}]\n{text}" if doubt and not text.isascii() else text), end
