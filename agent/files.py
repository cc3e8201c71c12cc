"""Read the files that people write, however their editor saved them."""

import os
import stat
from pathlib import Path
from typing import NamedTuple


class InputError(ValueError):
    """Bad input from a person. The message names the cause and the fix."""


class Decoded(NamedTuple):
    text: str  # without its BOM
    encoding: str


def decode(data: bytes) -> Decoded:
    """Bytes as text: by their BOM if they have one, else as UTF-8, else as Windows-1252."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "iso-8859-1"])
    return Decoded(found.unicode_markup or "", found.original_encoding or "utf-8")


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // 2**20} MB. Make it smaller.")
    if "\0" in (text := decode(data).text):
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8.")
    return plain_newlines(text)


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
