"""Whether the engine and a model can run here: what they need, and what this process may use."""

import importlib.metadata
import math
import os
import platform
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from agent.backends.base import BackendError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
WHEELS = "Linux with glibc (x86-64, ARM), macOS 13 or later, and Windows (x86-64)"
WORKING_MEMORY = 300 * 10**6  # bytes, beside the weights and the cache of the window
CACHE_VALUE = 2  # bytes of one number in that cache
LONGEST_VALUE = 2**20  # bytes of a text in the header, or items of a list
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9


def engine_version() -> str | None:
    try:
        return importlib.metadata.version("xllamacpp")
    except importlib.metadata.PackageNotFoundError:
        return None


def why_no_engine() -> str | None:
    if engine_version():
        return None
    return (
        f"The engine, xllamacpp, is not installed. It has wheels for {WHEELS}; this is "
        f"{platform.system()} {platform.release()} on {platform.machine()}. Run "
        "`pip install xllamacpp`, which elsewhere needs a compiler, or use a local server."
    )


def cores() -> int:
    """Threads beyond the physical cores, or beyond a container's share, only slow the engine."""
    import psutil

    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    for group in _cgroups("cpu"):
        share = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(share) == 2:
            counts.append(math.floor(share[0] / share[1]))
    return max(1, min(counts))


def free_memory() -> int:
    import psutil

    amounts = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        amounts += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return int(min(amounts))


def _cgroups(controller: str) -> Iterator[Path]:
    """On Linux, the folders whose limits bind us: our control group and those above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / group for group in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in these files. "max" and -1, which mean no limit, are left out."""
    files = [group / name for name in names if os.access(group / name, os.R_OK)]
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]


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
    """The `gguf` library would read the whole vocabulary too, which takes it many seconds."""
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
