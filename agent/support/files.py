"""Read the files that people write, however their editor saved them."""

import codecs
import contextlib
import io
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple


class InputError(ValueError):
    """Bad input from a person. The message names the cause and the fix."""


@contextlib.contextmanager
def trying_to(do: str, fix: str = "") -> Iterator[None]:
    """An OSError in this block becomes an InputError that says what could not be done."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {do}: {error.strerror}. {fix}".rstrip()) from None


def own_folder(kind: Literal["config", "data", "cache"]) -> Path:
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("mini-agent", appauthor=False))


class Decoded(NamedTuple):
    text: str  # without its BOM
    encoding: str  # a codec that adds no BOM of its own, so it serves for any part of the file
    doubt: str = ""  # a sentence for the reader, if the text may be wrong


def decode(data: bytes, encoding: str = "") -> Decoded:
    """Bytes as text, in the given encoding or else in the one that chardet detects."""
    from chardet import EncodingEra, detect

    era, whole = EncodingEra.MODERN_WEB, len(data) + 1
    name = encoding or detect(data, encoding_era=era, max_bytes=whole)["encoding"] or "utf-8"
    try:
        codec = _for_writing(name, data)
        text = data.decode(codec, "replace").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise InputError(f"{encoding!r} is no encoding. Name one such as cp1251 or gbk.") from None
    if not (encoding or codec.startswith("utf") or text.isascii()):
        doubt = f"Its encoding is not UTF-8, or it is damaged. It was read as {codec}, a guess."
    else:
        doubt = f"It has bytes that are not {codec}, shown as \ufffd." if "\ufffd" in text else ""
    return Decoded(text, codec, doubt)


def _for_writing(encoding: str, data: bytes) -> str:
    """The codec for text that joins these bytes: it adds no BOM, and lets ASCII grow into UTF-8."""
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32"):
        return name + ("-be" if data.startswith("\ufeff".encode(f"{name}-be")) else "-le")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    return read_decoded(path, limit).text


def read_bytes(path: Path, limit: int) -> bytes:
    with trying_to(f"read {path}", "Check the path."), path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // 2**20} MB. Make it smaller.")
    return data


def read_decoded(path: Path, limit: int) -> Decoded:
    """A file of at most `limit` bytes, with plain newlines."""
    if "\0" in (decoded := decode(read_bytes(path, limit))).text:
        raise InputError(f"{path} is not a text file that can be read. Save it as UTF-8.")
    return decoded._replace(text=plain_newlines(decoded.text))


def parse_json(text: str, **options: Any) -> Any:
    """JSON, which up to 256 KB may have comments and trailing commas. Raises ValueError."""
    try:
        try:
            return json.loads(text, strict=False, **options)
        except json.JSONDecodeError:
            if len(text) >= 2**18:
                raise
            import json5  # too slow to try first, or on a big file

            return json5.loads(text, **options)
    except (ValueError, RecursionError) as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from None


def read_dotenv(path: Path) -> tuple[dict[str, str], list[int], str]:
    """The variables, the numbers of the lines that are not NAME=value, and the whole text."""
    from dotenv.parser import parse_stream  # no ${VAR} expansion, which could read the user's keys

    lines = list(parse_stream(io.StringIO(text := read_text(path, 2**20))))
    wrong = [line.original.line for line in lines if line.error]
    return {line.key: line.value or "" for line in lines if line.key}, wrong, text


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
