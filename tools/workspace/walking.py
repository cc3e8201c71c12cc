"""Walk a folder as git sees it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent.files import InputError, read_text

LARGEST = 8 * 2**20  # bytes of a .gitignore
IGNORED = "ignored by git"


class _Ignore(NamedTuple):
    """What one folder has git ignore."""

    folder: str
    spec: Any
    clues: re.Pattern[str]  # a name with none of these fits no pattern, which is quick to see


Rules = tuple[_Ignore, ...]


def files_under(start: Path, workspace: Path) -> Iterator[Path]:
    """The plain files at or under `start`, less those that a .gitignore names."""
    return (Path(file) for file, rules in walk(start, workspace, {}) if not ignored(file, rules))


def walk(
    start: Path, workspace: Path, left_out: dict[str, list[str]]
) -> Iterator[tuple[str, Rules]]:
    """Each plain file, with the rules for `ignored`. `left_out` gets the rest, by the reason."""
    if start.is_file():
        yield str(start), ()
        return
    top = next((f for f in (start, *start.parents) if os.path.exists(f / ".git")), workspace)
    above = (_rules_of(str(f)) for f in reversed(start.parents) if f.is_relative_to(top))
    rules: Rules = sum(above, ())
    # An ignored folder that is asked for by name is walked whole.
    yield from _walk(str(start), () if ignored(f"{start}/", rules) else rules, left_out)


def _walk(folder: str, rules: Rules, left_out: dict[str, list[str]]) -> Iterator[tuple[str, Rules]]:
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        left_out.setdefault("unreadable", []).append(f"{folder}/")
        return
    if ".gitignore" in entries or ".git" in entries:
        rules += _rules_of(folder)
    for name in sorted(entries.keys() - {".git"}):
        entry = entries[name]
        if entry.is_file(follow_symlinks=False):
            yield entry.path, rules
        elif entry.is_symlink():
            left_out.setdefault("links", []).append(entry.path)
        elif entry.is_dir() and ignored(f"{entry.path}/", rules):
            left_out.setdefault(IGNORED, []).append(f"{entry.path}/")
        elif entry.is_dir():
            yield from _walk(entry.path, rules, left_out)


def _rules_of(folder: str) -> Rules:
    from pathspec import GitIgnoreSpec

    lines = []
    for file in (Path(folder, ".git/info/exclude"), Path(folder, ".gitignore")):
        with contextlib.suppress(InputError):
            lines += read_text(file, LARGEST).split("\n") if os.path.isfile(file) else []
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    words = (re.findall(r"[\w.-]+", line.partition("[")[0]) for line in lines)
    clues = re.compile("|".join({re.escape(max(each, key=len, default="")) for each in words}))
    with contextlib.suppress(ValueError):
        spec = GitIgnoreSpec.from_lines(lines)
        return (_Ignore(os.path.join(folder, ""), spec, clues),) if lines else ()
    return ()


def ignored(path: str, rules: Rules) -> bool:
    """The nearest .gitignore that has a word on the path decides. A folder's ends with a slash."""
    for folder, spec, clues in reversed(rules):
        name = path.removeprefix(folder)
        if clues.search(name) and (verdict := spec.check_file(name).include) is not None:
            return bool(verdict)
    return False
