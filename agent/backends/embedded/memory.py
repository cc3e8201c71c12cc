"""How much memory a model needs, worked out from the header of its GGUF file.

The `gguf` library reads a whole vocabulary when it opens a file, which takes it many seconds.
The few numbers that matter here stand ahead of the vocabulary.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

from agent.backends.base import BackendError

WORKING_MEMORY = 300 * 10**6  # bytes, beside the weights and the cache of the window
CACHE_VALUE = 2  # bytes of one number in that cache
LONGEST_VALUE = 2**20  # bytes of a text in the header, or items of a list
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9


def needed(file: Path, window: int) -> int:
    header = _header(file)

    def number(key: str, default: int = 0) -> int:
        value = header.get(f"{header.get('general.architecture')}.{key}", default)
        return int(max(value, default=0) if isinstance(value, list) else value)  # one a layer

    heads = number("attention.head_count") or 1
    head_size = number("attention.key_length", number("embedding_length") // heads)
    # Each token in the window keeps a key and a value, for each head of each layer.
    values = 2 * head_size * number("attention.head_count_kv", heads) * number("block_count")
    tokens = min(window, number("context_length", window))
    return file.stat().st_size + tokens * values * CACHE_VALUE + WORKING_MEMORY


def _header(file: Path) -> dict[str, Any]:
    header = {}
    try:
        with file.open("rb") as stream:
            magic, _version, _tensors, entries = struct.unpack("<4sIQQ", stream.read(24))
            if magic != b"GGUF":
                raise ValueError
            for _ in range(entries):
                if (key := _value(stream, _STRING)) == "tokenizer.ggml.tokens":
                    break
                header[key] = _value(stream, _number(stream, "I"))
    except OSError as error:
        raise BackendError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, struct.error, RecursionError):
        raise BackendError(f"{file} is not a GGUF model. Copy or download it again.") from None
    return header


def _value(stream: BinaryIO, kind: int) -> Any:
    if kind not in (_STRING, _ARRAY):
        return _number(stream, _NUMBERS[kind])
    item_kind = _number(stream, "I") if kind == _ARRAY else None
    if (length := _number(stream, "Q")) > LONGEST_VALUE:
        raise ValueError
    if item_kind is None:
        return stream.read(length).decode("utf-8", "replace")
    return [_value(stream, item_kind) for _ in range(length)]


def _number(stream: BinaryIO, code: str) -> Any:
    return struct.unpack(f"<{code}", stream.read(struct.calcsize(f"<{code}")))[0]
