"""A folder of notes, as paragraphs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent.tool import ToolError
from tools.workspace import is_secret

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")
MOST_NOTES = 100_000
LARGEST_NOTE = 16 * 2**20
LARGEST_FOLDER = 256 * 2**20
LONGEST = 800  # characters of a paragraph; a longer one is split


class Paragraph(NamedTuple):
    text: str
    heading: str
    note: str


def scan(folder: Path) -> dict[str, tuple[int, int]]:
    """Each note's name, with the size and time that show whether it has changed."""
    found, total = {}, 0
    for name, entry in _walk(str(folder), ""):
        status = entry.stat()
        found[name] = (status.st_size, status.st_ctime_ns)
        total += status.st_size if status.st_size <= LARGEST_NOTE else 0
        if len(found) > MOST_NOTES or total > LARGEST_FOLDER:
            raise ToolError(
                f"the notes are over the limit of {MOST_NOTES:,} files or "
                f"{LARGEST_FOLDER // 2**20} MB. The user must choose a smaller folder."
            )
    return found


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "node_modules":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        elif entry.name.lower().endswith(SUFFIXES) and os.path.isfile(entry):
            if entry.is_symlink() and is_secret(Path(entry).resolve()):
                continue
            yield prefix + entry.name, entry


def paragraphs(text: str, note: str) -> Iterator[Paragraph]:
    """Each under its headings, which often hold the name that the paragraph leaves out."""
    headings: dict[int, str] = {}
    bare = False  # the last heading has nothing under it yet
    for block in _blocks(text):
        if match := re.fullmatch(r"(#{1,6}) +(.+)", block):
            level = len(match[1])
            if bare and level <= max(headings):
                yield Paragraph(headings[max(headings)], "", note)
            headings = {at: title for at, title in headings.items() if at < level}
            headings[level], bare = match[2].strip("# ")[:100], True
        else:
            bare = False
            for part in _parts(block):
                yield Paragraph(part, " > ".join(headings.values()), note)
    if bare:
        yield Paragraph(headings[max(headings)], "", note)


def _blocks(text: str) -> Iterator[str]:
    lines: list[str] = []
    fenced = False
    for line in map(str.rstrip, text.split("\n")):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        heading = not fenced and line.startswith("#") and line.lstrip("#").startswith(" ")
        rule = not fenced and len(line) > 2 and not line.strip("=-")
        if rule and len(lines) == 1:  # an underlined heading
            lines[0] = f"{'#' if line[0] == '=' else '##'} {lines[0]}"
        if lines and (heading or rule or not (line or fenced)):
            yield "\n".join(lines).strip()
            lines = []
        if heading:
            yield line
        elif line and not rule:
            lines.append(line)
    if lines:
        yield "\n".join(lines).strip()


def _parts(block: str) -> Iterator[str]:
    start = 0
    while len(block) - start > LONGEST:
        end = start + LONGEST
        breaks = (block.rfind(mark, end - LONGEST // 2, end) for mark in ("\n", ". ", "。", " "))
        end = next((at + 1 for at in breaks if at > 0), end)
        yield block[start:end].strip()
        start = end
    yield block[start:].strip()
