"""Which parameters take an id, which values were seen, and which tools give one."""

import re
from typing import Any, NamedTuple

from agent.calling.schema import type_text
from agent.conversation.state import State
from agent.react.writing import parameters
from agent.receipt.ids import ID, documented, sources
from agent.small.fitting import words, words_of
from agent.tool import Tool

_FINDS = words("find search list lookup look query all")
_OWN = words("current self whoami own signed logged")
_FIRST_PERSON = r"(?i)\b(my|mine|myself|i)\b|\b(for|to|about|near) me\b"
_GENERIC = words("id uuid name")
LONGEST = 20_000  # characters of one text in which ids are looked for


class Reference(NamedTuple):
    """A parameter that takes an id."""

    name: str
    thing: frozenset[str]  # the words for what it refers to, such as "user"
    schema: dict[str, Any]
    required: bool


def ids(tool: Tool) -> list[Reference]:
    found = []
    for name, schema, required in parameters(tool) if tool.source != "built-in" else ():
        if re.search(ID, name) and "enum" not in schema:
            thing = words(name) - _GENERIC or words(tool.name.rpartition("__")[2]) - _FINDS
            found.append(Reference(name, thing, schema, required))
    return found


def _was_seen(reference: Reference, taker: Tool, state: State) -> bool:
    """Some value could be this id. One that is plainly another kind of id does not count."""
    kinds = {word for tool in state.tools.known() for other in ids(tool) for word in other.thing}
    for text, giver in (*sources(state), (documented(reference.schema, taker), None)):
        whole = words_of(giver) | words(text[:2000]) if giver else None
        for at in places_in(text, reference):
            about = whole or words(" ".join(text[max(0, at - 30) : at].split()[-2:]))  # "book 12"
            if about & reference.thing or not about & kinds:
                return True
    return False


def places_in(text: str, reference: Reference) -> list[int]:
    """Of its possible values: whole numbers for a number; else words with a digit, or in quotes."""
    kind = type_text(reference.schema)
    pattern = r"""(?<=["'`])[\w.@/:-]+(?=["'`](?!:))|(?<![\w-])(?=[\w-]*\d)[\w-]+"""
    if "string" not in kind and re.search("integer|number", kind):
        pattern = r"(?<![\w.-])\d{1,18}(?![\w-]|[.:]\d)"
    return [match.start() for match in re.finditer(pattern, text[:LONGEST])]


def gives(tool: Tool, reference: Reference) -> bool:
    """Judged by its words: it is about that thing, and does not itself need the value."""
    needs_it = any(id.required and id.thing == reference.thing for id in ids(tool))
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
    return [id for id in ids(tool) if id.required and not _was_seen(id, tool, state)]


def _finds(tool: Tool) -> bool:
    return bool(words(tool.name) & _FINDS)
