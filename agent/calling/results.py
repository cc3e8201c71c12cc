"""What a tool returns, as text that a model reads as data."""

import dataclasses
import enum
import json
import re
from collections import deque
from collections.abc import ItemsView, KeysView, Mapping, Set, ValuesView
from typing import Any

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
}


class Nothing(str):
    """A tool's result that says, in whatever words, that it found nothing."""


def as_text(value: Any) -> str:
    if callable(getattr(type(value), "to_csv", None)):  # a table of pandas
        return str(value.to_csv()).strip()
    try:
        data = _data(value)
    except RecursionError:  # it holds itself
        data = str(value)
    if isinstance(data, dict | list):
        return json.dumps(data, ensure_ascii=False)
    return "(no output)" if data is None or data == "" else str(data)


def binary(kind: str, size: int) -> str:
    return f"[{kind} data of {size} bytes, which cannot be shown as text]"


def _data(value: Any) -> Any:
    """The value with JSON's types only. Libraries are known by their methods, and not imported."""
    if isinstance(value, enum.Enum):
        return _data(value.value if isinstance(value.value, str) else value.name)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return _bytes(bytes(value))
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {f.name: _data(getattr(value, f.name)) for f in dataclasses.fields(kind) if f.repr}
    # pydantic, a named tuple, polars, pyarrow, numpy, and a date or a time
    for method in ("model_dump", "_asdict", "to_dicts", "to_pylist", "tolist", "isoformat"):
        if callable(getattr(kind, method, None)):
            return _data(getattr(value, method)())
    if isinstance(value, Mapping) or (hasattr(kind, "keys") and hasattr(kind, "__getitem__")):
        return {_key(key): _data(item) for key, item in dict(value).items()}  # also sqlite3.Row
    if isinstance(value, Set) and not isinstance(value, KeysView | ItemsView):
        return sorted(map(_data, value), key=_order)
    if isinstance(value, list | tuple | deque | KeysView | ValuesView | ItemsView):
        return list(map(_data, value))
    return str(value)


def _key(key: Any) -> Any:
    return str(key) if isinstance(data := _data(key), dict | list) else data


def _order(item: Any) -> tuple[str, Any]:
    return type(item).__name__, item if isinstance(item, str | int | float) else str(item)


def _bytes(data: bytes) -> str:
    """Text if that is what they are, such as a command's output. Otherwise their type and size."""
    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), "")
    text = data.decode("utf-8", "replace")
    if kind or re.search("[\0-\x06\x0e-\x1a\ufffd]", text):
        return binary(kind or "binary", len(data))
    return text
