"""Whether the engine and a model can run here: what they need, and what this process may use."""

import importlib.metadata
import math
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from agent.backends.base import BackendError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
WHEELS = "Linux with glibc (x86-64, ARM), macOS 13 or later, and Windows (x86-64)"
WORKING_MEMORY = 300 * 10**6  # bytes, beside the weights and the cache of the window
CACHE_VALUE = 2  # bytes of one number in that cache
HEADER = 2**20  # bytes in which a model describes itself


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
        """After a key comes its type, 4, and a 32-bit number. Or a list of them, one a layer."""
        form = rb"\.%s(?:\x04\0{3}|\x09\0{3}[\x04\x05]\0{3}.{8})(....)" % key.encode()
        found = re.search(form, header, re.DOTALL)
        return (found and int.from_bytes(found[1], "little")) or default

    heads = number("attention.head_count", 1)
    head_size = number("attention.key_length", number("embedding_length") // heads)
    # Each token in the window keeps a key and a value, for each head of each layer.
    values = 2 * head_size * number("attention.head_count_kv", heads) * number("block_count")
    tokens = min(window, number("context_length", window))
    return file.stat().st_size + tokens * values * CACHE_VALUE + WORKING_MEMORY


def _header(file: Path) -> bytes:
    """The `gguf` library would read the whole vocabulary too, which takes it many seconds."""
    try:
        with file.open("rb") as stream:
            header = stream.read(HEADER)
    except OSError as error:
        raise BackendError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if not (header.startswith(b"GGUF") and b"general.architecture" in header):
        raise BackendError(f"{file} is not a GGUF model. Copy or download it again.")
    return header
