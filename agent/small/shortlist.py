"""Tell a small model which tools fit its task, when one call has to lead to the next."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from agent.calling.schema import type_text
from agent.conversation.history import Step
from agent.conversation.state import State
from agent.events import Observation
from agent.react.writing import parameters, signature
from agent.receipt.ids import ID, documented, sources
from agent.small.base import SmallGuard, fitting, pressable, words, words_of
from agent.tool import Tool

_FINDS = words("find search list lookup look query all")
_OWN = words("current self whoami own signed logged")
_FIRST_PERSON = r"(?i)\b(my|mine|myself|i)\b|\b(for|to|about|near) me\b"
_GENERIC = words("id uuid name")
LONGEST = 20_000  # characters of one text in which ids are looked for
NOTHING = ("[]", "{}", "(no output)")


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


class Shortlist(SmallGuard):
    name = "shortlist"

    def before_request(self, state: State) -> str | None:
        if state.step == state.history.run.max_iterations:
            return None
        tools = pressable(state)
        fit = fitting(state.history.run.question, tools, len(tools))
        tried = {action.tool for step in state.steps for action in step.actions.values()}
        if not state.steps:
            state.model.limits.left_out |= _false_starts(fit, state)
        elif any(seen.ok and seen.text not in NOTHING for _, seen in state.steps[-1].results()):
            return _to_go_on(state.steps[-1], fit, tried, state) or _to_finish(fit, tried, state)
        return _to_start(fit[0], tried, state) if fit else None


def _false_starts(fit: list[Tool], state: State) -> set[Tool]:
    """The first calls that a small model likes, and that the task gives no reason for.

    It searches the web before it tries the user's tools. And asked about somebody by name, it
    starts from the id of the current user.
    """
    tools = state.tools.known()
    ours = [tool for tool in tools if tool.source == "built-in"]
    online = {t for t in ours if t.network and not t.changes and t not in fit and ours != tools}
    return online | {
        tool
        for id in {id.name: id for other in tools for id in ids(other)}.values()
        for tool in set(tools) - set(suppliers(id, state))
        if gives(tool, id) and is_beside_the_point(tool, id, state)
    }


def _to_start(goal: Tool, tried: set[str], state: State) -> str | None:
    """If the tool that fits best lacks an id, name the untried tools that lead to one."""
    for id in missing(goal, state):
        if names := [tool.name for tool in _starts(id, state) if tool.name not in tried]:
            first = " or ".join(list(dict.fromkeys(names))[:3])
            return f"{goal.name} may fit, but you have no {id.name} yet. First call {first}."
    return None


def _starts(id: Reference, state: State, hops: int = 2) -> Iterator[Tool]:
    """The tools that can be called now and give this id, or give what its supplier needs."""
    for tool in suppliers(id, state):
        if not (needed := missing(tool, state)):
            yield tool
        elif hops:
            yield from _starts(needed[0], state, hops - 1)


def _to_go_on(step: Step, fit: list[Tool], tried: set[str], state: State) -> str | None:
    """If the last result holds an id, name the tools that take it."""
    takers: dict[Tool, str] = {}
    bare, question = False, state.history.run.question
    for action, seen in step.results():
        if seen.ok and (giver := state.tools.get(action.tool)):
            found = dict(_takers(giver, seen, state))
            takers |= found
            bare |= bool(found) and _only_ids(giver, seen, question)
    ranked = sorted(takers, key=lambda tool: fit.index(tool) if tool in fit else len(fit))[:4]
    if not ranked:
        return None
    calls = ", ".join(f"{tool.name}({takers[tool]})" for tool in ranked)
    wants_an_id = "id" in words(question) and not re.search(r"\d", question)
    goal_is_next = ranked[:1] == fit[:1] and ranked[0].name not in tried and not ranked[0].changes
    if (bare or goal_is_next) and not wants_an_id:
        state.model.limits.must_act = True
        return f"An id is no answer. Now call one of: {calls}."
    return f"If that is not the answer yet, you can now call: {calls}."


def _to_finish(fit: list[Tool], tried: set[str], state: State) -> str | None:
    """Name a tool of the user's for a part of the task that no call has been about yet."""
    left = set(words(state.history.run.question))
    for action, seen in (result for step in state.steps for result in step.results()):
        giver = state.tools.get(action.tool)
        left -= words(f"{action.args} {seen.text[:2000]}") | (words_of(giver) if giver else set())
    for tool in fit:
        untried = tool.source != "built-in" and not tool.changes and tool.name not in tried
        if untried and len(left & words_of(tool)) > 1 and not missing(tool, state):
            state.model.limits.must_act = True
            return f"That is not the whole answer. Now call {signature(tool)}."
    return None


def _takers(giver: Tool, seen: Observation, state: State) -> Iterator[tuple[Tool, str]]:
    for tool in pressable(state):
        for id in ids(tool):
            named = id.thing & words(seen.text[:2000]) and tool is not giver
            if (gives(giver, id) or named) and places_in(seen.text, id):
                yield tool, id.name


def _only_ids(giver: Tool, seen: Observation, question: str) -> bool:
    """It adds no word to the task's. A plain number may be a count, unless its tool says "id"."""
    if seen.text.isdecimal():
        return "id" in words_of(giver)
    text = re.sub(r'"[^"]*":|[\w-]*\d[\w-]*', "", seen.text[:2000])  # less its keys and its ids
    other_numbers = re.search(r'\d[.:]\d|(?<![iI][dD])": \d', seen.text[:2000])
    return not (words(text) - words(question) or other_numbers)
