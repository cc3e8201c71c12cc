"""A folder of notes, as paragraphs."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent.tool import ToolError
from tools.workspace import documents
from tools.workspace.paths import Stamp, is_secret
from tools.workspace.walking import GENERATED, DirEntry, GitIgnore, walk

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")
MOST_NOTES = 100_000
LARGEST_NOTE = 16 * 2**20
LARGEST_FOLDER = 256 * 2**20
LONGEST = 800  # characters of a paragraph; a longer one is split
_FRONT_MATTER = (
    r"(?ms)\s*(---|\+\+\+) *\n([\w-]+ *[:=].{0,4000}?)\n(?:\1|\.\.\.) *$"  # YAML or TOML
)


class Paragraph(NamedTuple):
    text: str
    heading: str
    note: str


def scan(folder: Path, most: int = 0, *, as_named: bool) -> dict[str, Stamp]:
    """Each note's name, with the size and time that show whether it has changed.

    Unless the user has named the folder for this, links and git-ignored folders are left out.
    """
    found, total, top = dict[str, Stamp](), 0, os.path.join(folder, "")
    git = None if as_named else GitIgnore(folder, folder)
    entries = walk(top, lambda inner: _is_shown(inner) and (not git or git.enters(inner)))
    for entry in filter(_is_a_note, entries):
        name, status = entry.path.removeprefix(top).replace(os.sep, "/"), entry.stat()
        if not as_named and (entry.is_symlink() or is_secret(name)):
            continue
        found[name] = (status.st_size, status.st_ctime_ns)
        total += status.st_size if status.st_size <= LARGEST_NOTE and name.endswith(SUFFIXES) else 0
        if len(found) > (most or MOST_NOTES) or total > LARGEST_FOLDER:
            raise ToolError(
                f"the notes are over the limit of {MOST_NOTES:,} files or "
                f"{LARGEST_FOLDER // 2**20} MB. The user must choose a smaller folder."
            )
    return found


def _is_shown(entry: DirEntry) -> bool:
    return not entry.name.startswith((".", "~$")) and entry.name not in GENERATED


def _is_a_note(entry: DirEntry) -> bool:
    kinds = SUFFIXES + documents.SUFFIXES + documents.SOURCES
    text = _is_shown(entry) and entry.name.lower().endswith(kinds) and os.path.isfile(entry)
    return text and not (entry.is_symlink() and is_secret(os.path.realpath(entry)))


def paragraphs(text: str, note: str) -> Iterator[Paragraph]:
    """Each with the headings above it, which often hold the name that the paragraph leaves out."""
    headings: dict[int, str] = {}
    if front := re.match(_FRONT_MATTER, text):
        yield from (Paragraph(part, "", note) for part in _parts(front[2]))
        headings[0], text = _subject(front[2]), text[front.end() :]
    empty = False  # the last heading has nothing under it yet, and would get lost
    for level, block in _blocks(text):
        if level:
            if empty and level <= max(headings):
                yield Paragraph(headings[max(headings)], "", note)
            headings = {at: title for at, title in headings.items() if at < level}
            headings[level] = block[:100]
        else:
            yield from (Paragraph(p, " > ".join(headings.values()), note) for p in _parts(block))
        empty = bool(level)
    if empty:
        yield Paragraph(headings[max(headings)], "", note)


def passages(text: str, note: str) -> Iterator[Paragraph]:
    """A document's paragraphs, each with the line at which `read_file` has it."""
    start, end, line = 0, 0, 1
    for each in paragraphs(text, note):
        found = max(start, text.find(each.text.partition("\n")[0], end))
        start, end, line = found, found + len(each.text), line + text.count("\n", start, found)
        yield each._replace(note=f"{note}:{line}")


def _subject(front_matter: str) -> str:
    """Its values, such as the title and the tags. They often name what the whole note is about."""
    values = re.sub(r"(?m)^\s*(?:[\w-]+ *[:=]|-)", "", front_matter)
    return " ".join(re.sub(r"""["'\[\]]""", "", values).split())[:200]


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and each paragraph or code fence with the level 0."""
    lines, done = [line.rstrip() for line in text.split("\n")], 0
    # Plain prose has no line that could make a heading, a fence or a rule, and needs no parser.
    tokens = _markdown().parse(text) if re.search(r"(?m)^ {0,3}[#`~=*_-]", text) else []
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        # A paragraph of several lines above a rule is a heading to Markdown, but not to its writer.
        heading = token.type == "heading_open" and end - start <= 2
        if token.level == 0 and (heading or token.type in ("fence", "hr")):
            while token.type == "fence" and start > done and lines[start - 1]:
                start -= 1  # the line that introduces the code stays with it
            yield from _prose(lines[done:start])
            if heading:
                yield int(token.tag[1]), tokens[at + 1].content
            elif token.type == "fence":
                yield 0, "\n".join(filter(None, lines[start:end])).strip()
            done = end
    yield from _prose(lines[done:])


def _prose(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((0, part.strip()) for part in "\n".join(lines).split("\n\n") if part.strip())


@functools.cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable("inline")


def _parts(block: str) -> Iterator[str]:
    start, wrapped = 0, re.search(r"\w\n[a-z]", block)  # as in a PDF: lines end within sentences
    marks = (".\n", ". ", "\n", " ") if wrapped else ("\n", ". ", "。", " ")
    while len(block) - start > LONGEST:
        end = start + LONGEST
        breaks = (block.rfind(mark, end - LONGEST // 2, end) for mark in marks)
        end = next((at + 1 for at in breaks if at > 0), end)
        yield block[start:end].strip()
        start = end
    yield block[start:].strip()
