"""Read the files that people write, however their editor saved them."""

import codecs
import os
import stat
from pathlib import Path


class InputError(ValueError):
    """Bad input from a person. The message names the cause and the fix."""


_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that starts with `head`, or None if it is not text."""
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    if b"\0" in head:
        return None
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"  # what Windows calls ANSI; it covers Latin-1's letters
    return "utf-8"


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // 2**20} MB. Make it smaller.")
    encoding = encoding_of(data + b"\n")  # so that a last byte cannot pass for half a character
    if encoding is None:
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8.")
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, keeping its mode, so that a failure loses nothing."""
    path = path.resolve()
    draft = path.with_name(f".mini-agent-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", errors="replace", newline="") as file:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
