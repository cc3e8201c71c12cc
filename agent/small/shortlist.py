"""Tell a small model which tools fit its task, when one call has to lead to the next."""

import re
from collections.abc import Iterator

from agent.conversation.history import Step
from agent.conversation.state import State
from agent.events import Observation
from agent.react.writing import signature
from agent.small.base import SmallGuard, pressable
from agent.small.fitting import fitting, words, words_of
from agent.small.references import (
    Reference,
    gives,
    ids,
    is_beside_the_point,
    missing,
    places_in,
    suppliers,
)
from agent.tool import Tool

NOTHING = ("[]", "{}", "(no output)")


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
