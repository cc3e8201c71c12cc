"""The `write_file` tool. A file that it replaces keeps its encoding, its BOM and its line ends."""

from pathlib import Path
from typing import Any

from agent.keys import HIDDEN, redact
from agent.support.files import Decoded, plain_newlines
from agent.tool import ToolError
from tools.files.changing import LARGEST, ChangingTool, line_end_of
from tools.files.hidden import AS_WRITTEN, restored, secrets_in
from tools.files.versions import make_known


class WriteFile(ChangingTool):
    name = "write_file"
    description = "Write text to a file, replacing what it held. To add a line, pass append=true."

    def run(self, path: str, content: str, append: bool = False) -> str:
        with self._at(path) as real:
            done = "The text was added." if append else "The file was replaced."
            done = done if real.exists() else "The file was created."
        return done + self._write({"path": path, "content": content, "append": append})[0]

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        content: str = args["content"]
        if len(content) > LARGEST:
            raise ToolError(f"the content is over the limit of {LARGEST:,} characters.")
        data = b""
        if real.exists():
            with real.open("rb") as stream:
                data = stream.read(LARGEST)
        old, note = self._decoded(real, data), ""
        if HIDDEN in content:
            text = plain_newlines(old.text)
            content = restored(content, redact(text), secrets_in(text))
            note = AS_WRITTEN if HIDDEN in content else " Its hidden values are as they were."
        if data and args.get("append"):
            return _appended(data, old, content), note
        if not data or "\0" in old.text:
            return content.encode("utf-8", "replace"), note
        if "\r" not in content:  # the model has read every kind of line end as a plain newline
            content = content.replace("\n", line_end_of(old.text))
        if data.startswith("\ufeff".encode(old.encoding, "ignore") or b"\0"):
            content = "\ufeff" + content.removeprefix("\ufeff")
        try:
            return content.encode(old.encoding), note
        except UnicodeEncodeError:
            make_known(self._name(real), encoding="utf-8")
            note += f" Its encoding is now UTF-8, as {old.encoding} cannot hold the new text."
            return content.encode("utf-8", "replace"), note


def _appended(data: bytes, old: Decoded, content: str) -> bytes:
    """The content starts on a line of its own, and the bytes before it stay as they are."""
    if "\0" in old.text or len(data) >= LARGEST:
        raise ToolError(f"only a text file of under {LARGEST // 2**20} MB can be added to.")
    text = plain_newlines(content)
    if old.text.endswith(("\n", "\r")):
        text = text.removesuffix("\n") + "\n"
    elif not text.startswith("\n"):
        text = "\n" + text
    try:
        return data + text.replace("\n", line_end_of(old.text)).encode(old.encoding)
    except UnicodeEncodeError:
        raise ToolError(f"the file's encoding, {old.encoding}, cannot hold the text.") from None
