"""What this process may really use, and whether the engine can run here."""

import importlib.metadata
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
WHEELS = "Linux with glibc (x86-64, ARM), macOS 13 or later, and Windows (x86-64)"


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
