"""The `find_text` tool: search the contents of the workspace's files."""

import contextlib
import time
from pathlib import Path
from typing import Any

from agent.files import InputError, read_text
from agent.keys import redact
from agent.text import encodable
from agent.tool import ToolError
from tools.files.base import FileTool
from tools.files.nearby import file_named_in
from tools.workspace.paths import holds_private_key, is_secret
from tools.workspace.walking import files_under

MOST_HITS = 100
LARGEST = 8 * 2**20  # bytes of a file that is searched
SECONDS = 30.0
AROUND = 120  # characters shown on each side of a hit


class FindText(FileTool):
    name = "find_text"
    description = "Search inside all the files for a word or a regex."
    cue = r"(?i)\b(which|what|my|any) files?\b"

    def run(self, pattern: str, path: str = ".") -> str:
        wanted, deadline = _compiled(pattern), time.monotonic() + SECONDS
        hits: list[str] = []
        passed_over: list[str] = []
        with self._at(path) as start, contextlib.suppress(TimeoutError):
            start.stat()
            for file in files_under(start, self.workspace):
                name = encodable(str(file.relative_to(self.workspace)))
                if (text := _searchable(file)) is None:
                    passed_over.append(name)
                for number, line in enumerate((text or "").split("\n"), 1):
                    if hit := wanted.search(line, timeout=max(0.001, deadline - time.monotonic())):
                        shown = line[max(0, hit.start() - AROUND) : hit.start() + 2 * AROUND]
                        hits.append(f"{name}:{number}: {shown.strip()}")
                if len(hits) > MOST_HITS:
                    return "\n".join([*hits[:MOST_HITS], "[There are more. Narrow the search.]"])
                if time.monotonic() > deadline:
                    raise TimeoutError
        if time.monotonic() > deadline:
            return "\n".join([*hits, f"[Stopped after {SECONDS:g} seconds. Narrow the search.]"])
        note = f" Not searched: {', '.join(passed_over[:5])}." if passed_over else ""
        if hits:
            return "\n".join(hits)
        return f"No match, outside what git ignores.{note}{file_named_in(pattern, self.workspace)}"


def _compiled(pattern: str) -> Any:
    """The text as it stands, or as a regex. Letter case matters only if it has a capital."""
    import regex  # unlike re, it can be given a time limit

    if not pattern or len(pattern) > 2000:
        raise ToolError("give a text or a regex of at most 2,000 characters.")
    flags = regex.IGNORECASE if pattern == pattern.lower() else 0
    try:
        return regex.compile(f"(?:{pattern})|{regex.escape(pattern)}", flags)
    except regex.error:
        return regex.compile(regex.escape(pattern), flags)


def _searchable(file: Path) -> str | None:
    """None for a file that is binary or large, or that `read_file` would ask about."""
    with contextlib.suppress(InputError):
        if not is_secret(file):
            text = read_text(file, LARGEST)
            return None if holds_private_key(text[:8000].encode()) else redact(text)
    return None
