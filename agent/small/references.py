"""Which parameters take an id or a name, which values were seen, and which tools give one."""

import re
from typing import Any, NamedTuple

from agent.calling.schema import type_text
from agent.conversation.state import State
from agent.react.writing import parameters
from agent.receipt.ids import ID, documented, sources
from agent.small.fitting import words, words_of
from agent.tool import Tool

_NAME = r"(?i:(?:^|[_-]|^user)name)$|[a-z]Name$"
_FINDS = words("find search list lookup look query all")
_OWN = words("current self whoami own signed logged")
_FIRST_PERSON = r"(?i)\b(my|mine|myself|i)\b|\b(for|to|about|near) me\b"
_GENERIC = words("id uuid name")
MOST_VALUES = 200
LONGEST = 20_000  # characters of one text in which ids are looked for


class Reference(NamedTuple):
    """A parameter that takes an id or a name."""

    name: str
    is_id: bool
    thing: frozenset[str]  # the words for what it refers to, such as "user"
    schema: dict[str, Any]
    required: bool


def references(tool: Tool) -> list[Reference]:
    """A tool that changes things may be given a new name, so only its ids count."""
    found = []
    for name, schema, required in parameters(tool) if tool.source != "built-in" else ():
        is_id = bool(re.search(ID, name))
        if "enum" not in schema and (is_id or (re.search(_NAME, name) and not tool.changes)):
            thing = words(name) - _GENERIC or words(tool.name.rpartition("__")[2]) - _FINDS
            found.append(Reference(name, is_id, thing, schema, required))
    return found


def ids(tool: Tool) -> list[Reference]:
    return [reference for reference in references(tool) if reference.is_id]


def seen_ids(reference: Reference, taker: Tool, state: State) -> list[str | int]:
    """The values that could be this id. One that is plainly another kind of id is left out."""
    kinds = {word for tool in state.tools.known() for other in ids(tool) for word in other.thing}
    found: list[str | int] = []
    for text, giver in (*sources(state), (documented(reference.schema, taker), None)):
        whole = words_of(giver) | words(text[:2000]) if giver else None
        for value, at in values_in(text, reference):
            about = whole or words(" ".join(text[max(0, at - 30) : at].split()[-2:]))  # "book 12"
            if about & reference.thing or not about & kinds:
                found.append(value)
    return list(dict.fromkeys(found))[:MOST_VALUES]


def values_in(text: str, reference: Reference) -> list[tuple[str | int, int]]:
    """Each with its place. Whole numbers for a number; else words with a digit, or in quotes."""
    kind = type_text(reference.schema)
    if "string" not in kind and re.search("integer|number", kind):
        found = re.finditer(r"(?<![\w.-])\d{1,18}(?![\w-]|[.:]\d)", text[:LONGEST])
        return [(int(match[0]), match.start()) for match in found]
    quoted = r"""(?<=["'`])[\w.@/:-]+(?=["'`](?!:))"""
    found = re.finditer(rf"{quoted}|(?<![\w-])(?=[\w-]*\d)[\w-]+", text[:LONGEST])
    return [(match[0], match.start()) for match in found]


def gives(tool: Tool, reference: Reference) -> bool:
    """Judged by its words: it is about that thing, and does not itself need the value."""
    needs_it = any(
        r.required and (r.thing, r.is_id) == (reference.thing, reference.is_id)
        for r in references(tool)
    )
    return bool(reference.thing & words_of(tool)) and not needs_it and tool.source != "built-in"


def suppliers(reference: Reference, state: State) -> list[Tool]:
    """The tools that could give the value: first those that need no id themselves."""
    able = [t for t in state.tools.known() if gives(t, reference) and not t.changes]
    meant = [tool for tool in able if not is_beside_the_point(tool, reference, state)]
    return sorted(meant or able, key=lambda tool: (bool(missing(tool, state)), _finds(tool)))[:3]


def is_beside_the_point(tool: Tool, reference: Reference, state: State) -> bool:
    """It gives one in particular, such as the current user, and the task does not mean that one."""
    if _finds(tool) or any(required for _, _, required in parameters(tool)):
        return False
    task = state.history.run.question[:2000]
    about = words(task) | (_OWN if re.search(_FIRST_PERSON, task) else set())
    return not about & words_of(tool) - reference.thing - _GENERIC


def missing(tool: Tool, state: State) -> list[Reference]:
    """The ids that a tool needs, and for which nothing has been seen yet."""
    return [id for id in ids(tool) if id.required and not seen_ids(id, tool, state)]


def _finds(tool: Tool) -> bool:
    return bool(words(tool.name) & _FINDS)
