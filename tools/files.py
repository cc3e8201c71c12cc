"""Read, list and write files inside the workspace."""

import codecs
import contextlib
import fnmatch
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from agent.files import InputError, encoding_of, read_text, write_text
from agent.tool import Tool, ToolError
from tools.workspace import confine, existing_folder, is_secret

PAGE = 8_000  # bytes of one read
MOST_NAMES = 1_000  # in one listing
MOST_VISITED = 200_000  # to make it
LARGEST = 8 * 2**20  # characters of one write
MOST_COMPARED = 5_000  # changed lines; comparing more would keep the person waiting


class _FileTool(Tool):
    source = "built-in"

    def __init__(self, workspace: Path) -> None:
        self.workspace = existing_folder(workspace, "workspace")

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[Path]:
        try:
            yield confine(self.workspace, path)
        except FileNotFoundError:
            raise ToolError("there is no such file or folder.") from None
        except OSError as error:
            raise ToolError(f"{error.strerror}.") from None


def _require_file(real: Path) -> None:
    if real.is_dir():
        raise ToolError("that is a folder, not a file.")
    if real.exists() and not real.is_file():  # opening a pipe would wait for ever
        raise ToolError("that is a pipe, socket or device, not a file.")


class ReadFile(_FileTool):
    name = "read_file"
    description = "Read a text file."

    def needs_approval(self, args: dict[str, Any]) -> bool:
        path = str(args.get("path", ""))
        with contextlib.suppress(ToolError), self._at(path) as real:
            if is_secret(Path(path.strip())) or is_secret(real):
                return True
            _require_file(real)
            with real.open("rb") as file:
                return b" PRIVATE KEY" in file.read(PAGE).partition(b"-----BEGIN")[2][:40]
        return False

    def preview(self, args: dict[str, Any]) -> str:
        real = confine(self.workspace, args["path"])
        return f"Read {real}\nIt may hold keys or passwords, which the model would see."

    def run(self, path: str, offset: int = 0) -> str:
        with self._at(path) as real:
            _require_file(real)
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
    head = file.read(PAGE)
    encoding = encoding_of(head)
    if encoding is None or head.startswith(b"%PDF-"):
        raise ToolError(f"that is a binary file of {size} bytes, not text.")
    width = {"utf-16": 2, "utf-32": 4}.get(encoding, 1)
    start = file.seek(start - start % width)
    data, bom = file.read(PAGE), head[:width] if start and width > 1 else b""
    last = start + len(data) >= size
    if width == 1 and not last and (line_end := data.rfind(b"\n", PAGE // 2)) > 0:
        data = data[: line_end + 1]
    if encoding == "utf-8":  # the first accent may come late, and a page may start inside one
        probe = data.lstrip(bytes(range(0x80, 0xC0))) if start else data
        encoding = encoding_of(probe + b"\n" * last) or encoding
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    text = decoder.decode(bom + data, last)
    end = start + len(data) - len(decoder.getstate()[0])
    return text.replace("\r\n", "\n").replace("\r", "\n"), end


class ListFiles(_FileTool):
    name = "list_files"
    description = 'List the files in a folder, or those that match a pattern such as "*.py".'

    def run(self, path: str = ".") -> str:
        with self._at(path) as real:
            pattern, deep = "*", False
            if not real.exists() and any(sign in real.name for sign in "*?["):
                deep = "**" in (real.parent.name, real.name)
                folder = real.parent.parent if real.parent.name == "**" else real.parent
                real, pattern = confine(self.workspace, str(folder)), real.name
            if real.is_file():
                raise ToolError("that is a file, not a folder.")
            visited = list(itertools.islice(_names(real, deep), MOST_VISITED))
        names = [
            name if name.isprintable() else repr(name)
            for name in sorted(visited, key=str.casefold)
            if fnmatch.fnmatchcase(name.rstrip("/").rpartition("/")[2].lower(), pattern.lower())
        ]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"[{len(names) - MOST_NAMES} more. Use a narrower pattern.]"]
        if len(visited) == MOST_VISITED:
            names.append(f"[Stopped after looking at {MOST_VISITED} files.]")
        return "\n".join(names) or "No files."


def _names(folder: Path, deep: bool) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            yield entry.name + "/" * os.path.isdir(entry)
            skipped = entry.name.startswith(".") or entry.name in ("node_modules", "__pycache__")
            if deep and not skipped and entry.is_dir(follow_symlinks=False):
                with contextlib.suppress(OSError):
                    yield from (f"{entry.name}/{name}" for name in _names(Path(entry), deep))


class WriteFile(_FileTool):
    name = "write_file"
    description = "Write text to a file, replacing what it held."
    changes = True

    def preview(self, args: dict[str, Any]) -> str:
        try:
            with self._at(args["path"]) as real:
                _require_file(real)
                name = str(real.relative_to(self.workspace))
                old = read_text(real, LARGEST) if real.exists() else None
        except ToolError as error:
            return f"Write {args['path']}\nIt will be refused: {error}"
        except InputError:
            return f"Replaces a binary or very large file.\n{_diff('', args['content'], name)}"
        return _diff(old, args["content"], name)

    def run(self, path: str, content: str) -> str:
        if len(content) > LARGEST:
            raise ToolError(f"the content is over the limit of {LARGEST:,} characters.")
        with self._at(path) as real:
            _require_file(real)
            if existed := real.exists():
                # Renaming over a read-only file would succeed, against its owner's wish.
                if not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                    raise ToolError("that file is read-only.")
                with real.open("rb") as file:  # the model read its CRLF as plain newlines
                    if file.readline(PAGE).endswith(b"\r\n") and "\r" not in content:
                        content = content.replace("\n", "\r\n")
            real.parent.mkdir(parents=True, exist_ok=True)
            write_text(real, content)
        return "The file was replaced." if existed else "The file was created."


def _diff(old: str | None, new: str, name: str) -> str:
    import difflib
    import io

    before, after = (io.StringIO(text or "", newline="\n").readlines() for text in (old, new))
    if len(set(before) ^ set(after)) > MOST_COMPARED:
        lines = [f"@@ -1,{len(before)} +1,{len(after)} @@\n"]
        lines += [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after))[2:]
    body = "".join(x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)
    body = body or ("(an empty file)" if old is None else "(no change)")
    return f"--- {'/dev/null' if old is None else name}\n+++ {name}\n{body}".removesuffix("\n")
