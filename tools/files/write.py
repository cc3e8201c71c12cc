"""The `write_file` tool, and the diff that a person approves."""

import os
from typing import Any

from agent.files import InputError, read_text, write_text
from agent.tool import ToolError
from tools.files.base import FileTool, require_file

LARGEST = 8 * 2**20  # characters of one write
MOST_COMPARED = 5_000  # changed lines; comparing more would keep the person waiting


class WriteFile(FileTool):
    name = "write_file"
    description = "Write text to a file, replacing what it held."
    changes = True

    def preview(self, args: dict[str, Any]) -> str:
        try:
            with self._at(args["path"]) as real:
                require_file(real)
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
            require_file(real)
            if existed := real.exists():
                # Renaming over a read-only file would succeed, against its owner's wish.
                if not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                    raise ToolError("that file is read-only.")
                with real.open("rb") as file:  # the model read its CRLF as plain newlines
                    if file.readline(LARGEST).endswith(b"\r\n") and "\r" not in content:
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
