"""The `read_file` tool. It gives a long file one page at a time."""

import codecs
import collections
import contextlib
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from agent.keys import redact_part
from agent.model.paging import visible
from agent.support.files import decode, plain_newlines
from agent.support.threads import run_blocking
from agent.tool import Example, ToolError
from tools.files.base import FILE_NAME, FileTool, require_file
from tools.files.versions import known, make_known, version_of
from tools.tables import DATABASES, DELIMITED, WORKBOOKS, Query
from tools.workspace.documents import is_document, read_document, source_of
from tools.workspace.paths import confine, holds_private_key, is_secret

HEAD = 8_000  # bytes that tell what kind of file it is, or whether a page cuts a secret
MOST = 2**18  # bytes of one page, more than any window takes
SAMPLE = 2**22  # bytes from which the encoding of a file is taken
ROWS = (*DELIMITED, *WORKBOOKS)
READING = Example(
    "When does the ferry leave, according to trip.txt?",
    [
        (
            "I need to read trip.txt.",
            "read_file",
            "trip.txt",
            "Pack boots.\nThe ferry leaves at 8:15.",
        )
    ],
    "The file has it.",
    "The ferry leaves at 8:15.",
    order=2,
)


class ReadFile(FileTool):
    name = "read_file"
    description = (
        "Read a text file.\n\n"
        "A long file comes a page at a time. Start at a `line` (from 1; -20 gives the last "
        "twenty) or a byte `offset`, and take at most `lines` lines. "
        'If letters look wrong, name the `encoding`, such as "cp1251". '
        "PDF, Word, PowerPoint and workbooks come as text, under headings such as # page 3, and "
        "find_text searches that too. For the text of HTML or a notebook, add #text to the path."
    )
    advanced = ("line", "lines", "encoding")
    examples, cue = (READING,), FILE_NAME

    def needs_approval(self, args: dict[str, Any]) -> bool:
        path = str(args.get("path", ""))
        with contextlib.suppress(ToolError), self._at(path) as real:
            if is_secret(Path(path.strip())) or is_secret(real):
                return True
            require_file(real)
            with real.open("rb") as file:
                return holds_private_key(file.read(HEAD))
        return False

    def preview(self, args: dict[str, Any]) -> str:
        real = confine(self.workspace, source_of(args["path"]))
        return f"Read {real}\nIt may hold secrets. Only those that are recognised stay hidden."

    def run(
        self, path: str, offset: int = 0, line: int = 0, lines: int = 0, encoding: str = ""
    ) -> str:
        if lines < 0 or (offset and line not in (0, 1)):
            raise ToolError("give line or offset, not both, and a number of lines above 0.")
        with self._at(path) as real:
            require_file(real)
            name, version = self._name(real), version_of(real)
            if real.suffix.lower() in (*DATABASES, ".parquet") and real.exists():
                with contextlib.suppress(ToolError):
                    return self._overview(name)
            if not real.exists():
                make_known(name, version=version)
            paper = read_document(real) if source_of(path) != path or is_document(real) else None
            codec = "utf-8" if paper else encoding or known(name).get("encoding", "")
            with io.BytesIO(paper.text.encode()) if paper else real.open("rb") as stream:
                file = _Text(stream, codec)
                start, line = file.at_line(line) if line and not offset else (file.at(offset), 0)
                text, end = file.page(start, lines)
        first_of_several = end < file.size and not (start or line or lines or encoding)
        if first_of_several and real.suffix.lower() in ROWS:
            with contextlib.suppress(ToolError):  # then its text is all that can be shown
                return self._overview(name) + " For its text, pass line=1."
        # A look at one part does not bring up to date what the model knows of the others.
        if paper or start or (lines and end < file.size):
            version = known(name).get("version", version)
        make_known(name, version=version, **({"encoding": encoding} if encoding else {}))
        if end < file.size:
            whole = line and text.endswith("\n")  # a line that is longer than a page is not
            on = f"line={line + file.lines_in_page}" if whole else f"offset={end}"
            text += f"\n[{file.size - end} more bytes. To read on, call again with {on}]"
        if file.doubt and not text.isascii():
            return f"[{file.doubt} If letters are wrong, pass its encoding.]\n{text}"
        return text or "The file is empty."

    def _overview(self, name: str) -> str:
        return run_blocking(Query(self.workspace, keep=False).overview(name))


class _Text:
    """An open file of any size, in any encoding. Places in it are counted in bytes."""

    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        sample = stream.read(SAMPLE) + stream.readline(SAMPLE)
        self._stream, self.size, self.lines_in_page = stream, stream.seek(0, io.SEEK_END), 0
        text, self.encoding, self.doubt = decode(sample, encoding)
        if "\0" in text[:HEAD]:
            raise ToolError(f"that is a binary file of {self.size} bytes, not text.")
        self._newline = ("\r" if "\r" in text and "\n" not in text else "\n").encode(self.encoding)

    def at(self, offset: int) -> int:
        if offset and offset >= self.size:
            raise ToolError(f"the file has only {self.size} bytes.")
        start = offset if offset >= 0 else max(0, self.size + offset)
        return start - start % len(self._newline)

    def at_line(self, line: int) -> tuple[int, int]:
        """Where a line starts, and its number. A negative one is counted from the end."""
        starts = zip(self._line_starts(), itertools.count(1))
        if line < 0:
            return collections.deque(starts, min(-line, self.size + 1))[0]
        start, number = collections.deque(itertools.islice(starts, min(line, self.size + 1)), 1)[0]
        if number < line:
            raise ToolError(f"the file has only {number} lines.")
        return start, number

    def page(self, start: int, lines: int) -> tuple[str, int]:
        """As many whole lines as the model sees at once, and the place after them."""
        self._stream.seek(start)
        data = self._stream.read(MOST)
        while (fits := visible(text := data.decode(self.encoding, "replace"))) < len(text):
            data = data[: len(data) * fits // len(text)]
        ends = self._line_ends(data)
        if ends and (start + len(data) < self.size or 0 < lines <= len(ends)):
            ends = ends[: lines or None]
            data, self.lines_in_page = data[: ends[-1]], len(ends)
        last = start + len(data) >= self.size
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        text = decoder.decode(data, last).removeprefix("\ufeff")
        end = start + len(data) - len(decoder.getstate()[0])  # less half a character at the end
        before, after = self._between(max(0, start - HEAD), start), self._between(end, end + HEAD)
        return plain_newlines(redact_part(before, text, after)), end

    def _between(self, start: int, end: int) -> str:
        self._stream.seek(start)
        return self._stream.read(end - start).decode(self.encoding, "replace")

    def _line_starts(self) -> Iterator[int]:
        yield self._stream.seek(0)
        for at in range(0, self.size, MOST):
            ends = self._line_ends(self._stream.read(MOST))
            yield from (at + end for end in ends if at + end < self.size)

    def _line_ends(self, data: bytes) -> list[int]:
        ends = (match.end() for match in re.finditer(self._newline, data))
        return [end for end in ends if end % len(self._newline) == 0]
