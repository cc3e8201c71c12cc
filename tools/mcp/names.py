"""Name MCP tools as SERVER__TOOL, with the characters and length that model providers accept.

The user's trust rules refer to these names. So a name never depends on which server started
first.
"""

import re
import zlib
from collections.abc import Iterable

LONGEST = 64
LONGEST_SERVER = 36


def server_names(names: Iterable[str]) -> dict[str, str]:
    """Map each server's name to a safe one: "my files" gives "my_files".

    A safe name has no `__` in it and no `_` at either end, so two servers' tools cannot collide.
    """
    safe = {name: re.sub("[^A-Za-z0-9-]+", "_", name).strip("_") for name in names}
    return _unique(safe, LONGEST_SERVER)


def tool_names(server: str, names: Iterable[str]) -> dict[str, str]:
    return _unique(
        {name: f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', name)}" for name in names},
        LONGEST,
        f"{server}__",
    )


def _unique(safe: dict[str, str], longest: int, prefix: str = "") -> dict[str, str]:
    """Add a hash to each safe name that is empty, too long or already taken."""
    taken: dict[str, str] = {}
    for name in sorted(safe, key=lambda name: (safe[name] != prefix + name, name)):
        chosen, salt = safe[name], 0
        while not chosen or len(chosen) > longest or chosen in taken:
            mark = zlib.crc32(name.encode("utf-8", "replace"), salt) % 16**6
            chosen, salt = f"{safe[name][: longest - 7] or 'mcp'}-{mark:06x}", salt + 1
        taken[chosen] = name
    return {name: chosen for chosen, name in taken.items()}
