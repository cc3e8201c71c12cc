"""The `write_file` tool. A file that it replaces keeps its encoding, its BOM and its line ends."""

import os
from pathlib import Path
from typing import Any

from agent.files import InputError, decode, plain_newlines, read_text, write_bytes
from agent.tool import ToolError
from tools.files.base import FileTool, require_file

LARGEST = 8 * 2**20  # characters of one write


class WriteFile(FileTool):
    name = "write_file"
    description = "Write text to a file, replacing what it held."
    changes = True

    def preview(self, args: dict[str, Any]) -> str:
        from tools.files.diff import diff

        try:
            with self._at(args["path"]) as real:
                require_file(real)
                name = str(real.relative_to(self.workspace))
                old = read_text(real, LARGEST) if real.exists() else None
        except ToolError as error:
            return f"Write {args['path']}\nIt will be refused: {error}"
        except InputError:
            return f"Replaces a binary or very large file.\n{diff('', args['content'], name)}"
        return diff(old, args["content"], name)

    def run(self, path: str, content: str) -> str:
        if len(content) > LARGEST:
            raise ToolError(f"the content is over the limit of {LARGEST:,} characters.")
        with self._at(path) as real:
            require_file(real)
            data, said = content.encode("utf-8", "replace"), "The file was created."
            if real.exists():
                # Renaming over a read-only file would succeed, against its owner's wish.
                if not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                    raise ToolError("that file is read-only.")
                data, note = _in_the_form_of(real, content)
                said = f"The file was replaced.{note}"
            real.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(real, data)
        return said


def _in_the_form_of(file: Path, content: str) -> tuple[bytes, str]:
    """The content as this file would hold it, and a note if it could not."""
    with file.open("rb") as stream:
        data = stream.read(LARGEST)
    old = decode(data)
    if "\0" in old.text:
        return content.encode("utf-8", "replace"), ""
    if "\r" not in content:  # the model has read every kind of line end as a plain newline
        crlf = old.text.count("\r\n")
        counts = {
            "\n": old.text.count("\n") - crlf,
            "\r\n": crlf,
            "\r": old.text.count("\r") - crlf,
        }
        content = plain_newlines(content).replace("\n", max(counts, key=counts.__getitem__))
    if data.startswith("\ufeff".encode(old.encoding, "ignore") or b"\0"):
        content = "\ufeff" + content.removeprefix("\ufeff")
    try:
        return content.encode(old.encoding), ""
    except UnicodeEncodeError:
        note = f" Its encoding is now UTF-8, as {old.encoding} cannot hold the new text."
        return content.encode("utf-8", "replace"), note
