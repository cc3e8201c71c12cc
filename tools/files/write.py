"""The `write_file` tool. A file that it replaces keeps its encoding, its BOM and its line ends."""

from pathlib import Path
from typing import Any

from agent.files import decode
from agent.tool import ToolError
from tools.files.base import require_file
from tools.files.changing import LARGEST, ChangingTool, line_end_of


class WriteFile(ChangingTool):
    name = "write_file"
    description = "Write text to a file, replacing what it held."

    def run(self, path: str, content: str) -> str:
        with self._at(path) as real:
            done = "The file was replaced." if real.exists() else "The file was created."
        return done + self._write({"path": path, "content": content})

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        content: str = args["content"]
        if len(content) > LARGEST:
            raise ToolError(f"the content is over the limit of {LARGEST:,} characters.")
        require_file(real)
        data = b""
        if real.exists():
            with real.open("rb") as stream:
                data = stream.read(LARGEST)
        old = decode(data)
        if not data or "\0" in old.text:
            return content.encode("utf-8", "replace"), ""
        if "\r" not in content:  # the model has read every kind of line end as a plain newline
            content = content.replace("\n", line_end_of(old.text))
        if data.startswith("\ufeff".encode(old.encoding, "ignore") or b"\0"):
            content = "\ufeff" + content.removeprefix("\ufeff")
        try:
            return content.encode(old.encoding), ""
        except UnicodeEncodeError:
            note = f" Its encoding is now UTF-8, as {old.encoding} cannot hold the new text."
            return content.encode("utf-8", "replace"), note
