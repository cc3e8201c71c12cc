"""Walk a folder as git sees it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent.files import InputError, read_text

LARGEST = 8 * 2**20  # bytes of a .gitignore


def files_under(start: Path, workspace: Path) -> Iterator[Path]:
    """The plain files at or under `start`, less those that a .gitignore names."""
    if start.is_file():
        yield start
        return
    above = [f for f in reversed(start.parents) if f.is_relative_to(_project(start, workspace))]
    yield from _walk(start, [rules for folder in above if (rules := _rules_of(folder))])


def _project(start: Path, workspace: Path) -> Path:
    return next((f for f in (start, *start.parents) if (f / ".git").exists()), workspace)


def _rules_of(folder: Path) -> tuple[Path, Any] | None:
    from pathspec import GitIgnoreSpec

    lines = []
    for file in (folder / ".git/info/exclude", folder / ".gitignore"):
        with contextlib.suppress(InputError):
            lines += read_text(file, LARGEST).split("\n") if file.is_file() else []
    with contextlib.suppress(ValueError):
        return (folder, GitIgnoreSpec.from_lines(lines)) if lines else None
    return None


def _walk(folder: Path, rules: list[tuple[Path, Any]]) -> Iterator[Path]:
    rules = [*rules, own] if (own := _rules_of(folder)) else rules
    with contextlib.suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            path, is_folder = Path(entry), entry.is_dir(follow_symlinks=False)
            if entry.name == ".git" or _ignored(path, is_folder, rules):
                continue
            if is_folder:
                yield from _walk(path, rules)
            elif entry.is_file(follow_symlinks=False):
                yield path


def _ignored(path: Path, is_folder: bool, rules: list[tuple[Path, Any]]) -> bool:
    """The nearest .gitignore that has a word on the path decides."""
    for folder, spec in reversed(rules):
        name = path.relative_to(folder).as_posix() + "/" * is_folder
        if (ignored := spec.check_file(name).include) is not None:
            return bool(ignored)
    return False
