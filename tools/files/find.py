"""The `find_text` tool: search the contents of the workspace's files."""

import itertools
import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.calling.results import Nothing
from agent.keys import redact
from agent.support.files import decode
from agent.support.text import clip, encodable, listed
from agent.tool import ToolError
from tools.files.base import FileTool, file_named_in
from tools.workspace.documents import SUFFIXES, converted, is_document
from tools.workspace.paths import holds_private_key, is_secret, plain_text
from tools.workspace.walking import DirEntry, GitIgnore, walk

# The parts of a regex that do not stand for themselves, or that a match may do without.
_ESCAPE = r"\\[xuUpPNgL\d]\w*(\{.*?\}|<.*?>)?|\\."
_CLASS = r"\[\^?\]?(\[:\w+:\]|[^\]])*\]"
_GROUP = r"\([^()]*\)"
_OPTIONAL = r"[^|]?([?*]|\{[^}|]*\})"
MOST_HITS = 100
SECONDS = 30.0
AROUND = 120  # characters shown on each side of a hit
HEAD = 2**16  # bytes that are read first; most files end there
BLOCK = 2**18  # bytes of a longer file that are searched at a time, up to a line's end
LONGEST_LINE = 2**26  # bytes
IGNORED = "ignored by git"


class Pattern:
    """Letter case matters only if it has a capital."""

    def __init__(self, text: str, seconds: float) -> None:
        import regex  # unlike re, it can be given a time limit

        if not text or len(text) > 2000:
            raise ToolError("give a text or a regex of at most 2,000 characters.")
        text = plain_text(text)
        self._any_case = text == text.lower() or text.startswith("(?i)")
        self._deadline = time.monotonic() + seconds
        flags = regex.MULTILINE | (regex.IGNORECASE if text == text.lower() else 0)
        literal = regex.escape(text, literal_spaces=True)
        try:
            self._regex = regex.compile(text if text == literal else f"(?:{text})|{literal}", flags)
            needed = _needed(text.removeprefix("(?i)"))
        except regex.error:
            self._regex, needed = regex.compile(literal, flags), [text]
        needed = [part.lower() if self._any_case else part for part in needed]
        self._words = [re.findall(rb"\w+", part.encode("ascii", "replace")) for part in needed]
        self.beyond_ascii = not any(part.isascii() for part in needed)
        forms = text + text.swapcase() + unicodedata.normalize("NFD", text)  # as a file may have it
        self._signs = {c for c in forms if not c.isascii()} if self.beyond_ascii else {""}

    def may_be_in(self, data: bytes) -> bool:
        """A quick look at bytes in any encoding that extends ASCII. Most files end here."""
        if self.beyond_ascii and data.isascii():
            return 0x1B in data  # ISO-2022 writes other letters as escape sequences
        has = (data.lower() if self._any_case else data).__contains__
        if not any(all(map(has, words)) for words in self._words):
            return False
        text = data.decode("utf-8-sig", "replace")  # another encoding takes longer to tell
        return "\ufffd" in text or any(sign in text for sign in self._signs)

    def lines_in(self, text: str) -> Iterator[int]:
        """The index of each line that matches."""
        text, start, index = plain_text(text), 0, 0
        while start < len(text) and (hit := self._regex.search(text, start, timeout=self.left())):
            index += text.count("\n", start, hit.start())
            start = text.rfind("\n", 0, hit.start()) + 1
            end = text.find("\n", start) % (len(text) + 1)  # the last line may have no end
            if start < len(text) and self.column(text[start:end]) is not None:
                yield index
            start, index = end + 1, index + 1

    def column(self, line: str) -> int | None:
        hit = self._regex.search(plain_text(line), timeout=self.left())
        return hit.start() if hit else None

    def left(self) -> float:
        """The seconds that the search still has."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


def as_lines(text: str) -> str:
    """With a plain newline at each line's end. A lone CR is one only if there is no other kind."""
    return text.replace("\r\n" if "\n" in text else "\r", "\n") if "\r" in text else text


def _needed(pattern: str) -> list[str]:
    """For each alternative of a regex: the words that every match holds, with spaces between."""
    if re.search(r"\(\?[a-zA-OQ-Z#-]|\{[^}]*[a-z]<?[^}]*\}", pattern):  # flags, or a fuzzy match
        return [""]
    pattern = re.sub(_CLASS, " ", re.sub(_ESCAPE, " ", pattern))
    while re.search(_GROUP, pattern):
        pattern = re.sub(_GROUP, " ", pattern)
    return re.sub(_OPTIONAL, " ", pattern).split("|")


class FindText(FileTool):
    name = "find_text"
    description = "Search inside all the files for a word or a regex."
    cue = r"(?i)\b(which|what|my|any) files?\b"

    def run(self, pattern: str, path: str = ".") -> str:
        hits: list[str] = []
        with self._at(path) as start:
            start.stat()
            search = _Search(Pattern(pattern, SECONDS), start, self.workspace)
            try:
                hits += itertools.islice(search.hits(), MOST_HITS + 1)
            except TimeoutError:
                stop = f"[Stopped after {SECONDS:g} seconds. Narrow the search.]"
                return "\n".join([*hits, *search.notes(), stop])
        if len(hits) > MOST_HITS:
            return "\n".join([*hits[:MOST_HITS], "[There are more. Narrow the search.]"])
        if hits:
            return "\n".join([*hits, *search.notes()])
        nothing = f"No match, outside what git ignores.{file_named_in(pattern, self.workspace)}"
        return Nothing("\n".join([nothing, *search.notes()]))


class _Search:
    def __init__(self, pattern: Pattern, start: Path, workspace: Path) -> None:
        self._pattern, self._start, self._workspace = pattern, start, workspace
        self._git = GitIgnore(start, workspace)
        self._unreadable: list[str] = []
        self._left_out: dict[str, list[str]] = {}  # by the reason
        self._unshown: list[str] = []  # ignored files with a match
        self._guessed: dict[str, None] = {}  # files whose letters may have been misread

    def hits(self) -> Iterator[str]:
        for file in self._files():
            self._pattern.left()
            try:
                for number, place, line in self._lines(file):
                    # Asked only now, as that takes longer than a look into a short file.
                    if self._git.ignores(file):
                        self._unshown.append(file)
                        break
                    at = self._pattern.column(line) or 0
                    shown = line[max(0, at - AROUND) : at + 2 * AROUND]
                    yield f"{self._name(file)}:{number}: {place}{shown.strip()}"
            except TimeoutError:
                raise
            except OSError:
                self._unreadable.append(file)

    def notes(self) -> Iterator[str]:
        """All that could hold a match which is not shown."""
        if self._unshown:
            yield f"[Also in files that git ignores: {self._some(self._unshown)}. Give the path.]"
        for reason, paths in self._left_out.items():
            fix = " Give the path to search one." if reason in (IGNORED, "links") else ""
            yield f"[Not searched, {reason}: {self._some(paths)}.{fix}]"
        if self._unreadable:
            yield f"[Not searched, unreadable: {self._some(self._unreadable)}.]"
        if self._guessed:
            yield f"[Perhaps misread, as the encoding is a guess: {self._some(self._guessed)}.]"

    def _files(self) -> Iterator[str]:
        if self._start.is_file():
            yield str(self._start)
            return
        for entry in walk(self._start, self._enters, self._unreadable):
            if entry.is_symlink():
                self._skip(entry.path, "links")
            elif entry.is_file() and entry.name != ".git":
                yield entry.path

    def _enters(self, folder: DirEntry) -> bool:
        if not (entered := self._git.enters(folder)) and folder.name != ".git":
            self._skip(f"{folder.path}/", IGNORED)
        return entered

    def _lines(self, file: str) -> Iterator[tuple[int, str, str]]:
        """Each line that matches, with its number and, in a document, its place."""
        if is_secret(file):
            return self._skip(file, "key files")
        first, before = 1, b""
        paper = file.lower().endswith(SUFFIXES) and is_document(Path(file))
        for block, encoding in self._document(file) if paper else self._blocks(file):
            first, before = first + before.count(b"\n"), block
            if not self._pattern.may_be_in(block):
                continue
            text, _, doubt = decode(block, encoding)
            if doubt and self._pattern.beyond_ascii:
                self._guessed[file] = None
            text = as_lines(text)
            lines: list[str] = []
            for index in self._pattern.lines_in(text):
                if first == 1 and holds_private_key(block[:8000]):
                    return self._skip(file, "key files")
                lines = lines or redact(text).split("\n")
                above = (line for line in lines[:index][::-1] if line.startswith("#"))
                place = clip(next(above, "").lstrip("#"), 80) if paper else ""
                yield first + index, place and f"[{place}] ", lines[index]

    def _document(self, file: str) -> Iterator[tuple[bytes, str]]:
        text, _, doubt = ("", "", IGNORED) if self._git.ignores(file) else converted(Path(file))
        if doubt:
            self._skip(file, doubt)
        yield text.encode(), "utf-8"

    def _blocks(self, file: str) -> Iterator[tuple[bytes, str]]:
        """Whole lines, in an encoding that extends ASCII, with its name if that is known."""
        with open(file, "rb", buffering=0) as raw:
            head = raw.read(HEAD)
        wide = _wide_encoding(head) if 0 in head else None
        if wide == "" or head.startswith(b"%PDF-"):
            self._skip(file, "binary")
        elif len(head) < HEAD and not wide:
            yield head, ""
        elif self._git.ignores(file):
            self._skip(file, IGNORED)
        elif wide:
            with open(file, encoding=wide, errors="replace") as text:
                while part := text.read(BLOCK) + text.readline(LONGEST_LINE):
                    yield part.encode(), "utf-8"
        else:
            with open(file, "rb") as stream:
                while self._pattern.left() and (block := stream.read(BLOCK)):
                    yield block + stream.readline(LONGEST_LINE), ""

    def _skip(self, file: str, reason: str) -> None:
        self._left_out.setdefault(reason, []).append(file)

    def _name(self, path: str) -> str:
        name = path.removeprefix(os.path.join(self._workspace, ""))
        return encodable(name if name.isprintable() else repr(name))

    def _some(self, paths: Iterable[str]) -> str:
        return listed(map(self._name, paths), 5)


def _wide_encoding(head: bytes) -> str:
    """For a file with zero bytes: UTF-16 or UTF-32 if it is text, and else nothing."""
    if bytes(5) in head:  # no text has that, and asking the library takes long
        return ""
    text, encoding, _ = decode(head[:1024])
    return encoding if "\0" not in text and encoding.startswith(("utf-16", "utf-32")) else ""
