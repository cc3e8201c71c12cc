"""Read the files that people write, however their editor saved them."""

import io
import os
import stat
from pathlib import Path
from typing import NamedTuple

_WESTERN = ("windows-1252", "iso-8859-1")  # the second has a character for every byte


class InputError(ValueError):
    """Bad input from a person. The message names the cause and the fix."""


class Decoded(NamedTuple):
    text: str  # without its BOM
    encoding: str
    doubt: str = ""  # a sentence for the reader, if the text may be wrong


def decode(data: bytes) -> Decoded:
    """Bytes as text: by their BOM if they have one, else as UTF-8, else as Windows-1252."""
    if not data:  # the library would log a complaint
        return Decoded("", "utf-8")
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", *_WESTERN])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    if encoding not in _WESTERN:
        return Decoded(text, encoding)
    # The library gives up on UTF-8 at the first bad byte. We do only if most of it is bad.
    mended = data.decode("utf-8-sig", "replace")
    if 2 * mended.count("\ufffd") <= len(mended) - len(mended.encode("ascii", "ignore")):
        return Decoded(mended, "utf-8", "It has bytes that are not UTF-8, shown as \ufffd.")
    doubt = "Its encoding is not UTF-8. It was read as Windows-1252, so letters may be wrong."
    return Decoded(text, encoding, doubt)


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    return read_decoded(path, limit).text


def read_decoded(path: Path, limit: int) -> Decoded:
    """A file of at most `limit` bytes, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // 2**20} MB. Make it smaller.")
    if "\0" in (decoded := decode(data)).text:
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8.")
    return decoded._replace(text=plain_newlines(decoded.text))


def read_dotenv(path: Path) -> tuple[dict[str, str], list[int]]:
    """The variables, and the numbers of the lines that are not NAME=value."""
    from dotenv.parser import parse_stream  # no ${VAR} expansion, which could read the user's keys

    lines = list(parse_stream(io.StringIO(read_text(path, 2**20))))
    wrong = [line.original.line for line in lines if line.error]
    return {line.key: line.value or "" for line in lines if line.key}, wrong


def write_bytes(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step, so that a failure loses nothing. By default its mode stays."""
    path = path.resolve()
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".mini-agent-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
