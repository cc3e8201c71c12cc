"""Worked examples. A small model copies them, so they call only tools that are on offer."""

import re
from typing import Any

from agent.react.worked import WRITTEN, Example, Turn
from agent.react.writing import literal, parameters
from agent.text import clip
from agent.tool import Tool

_WRITTEN_FOR = {turn.tool for example in WRITTEN for turn in example.turns}
MOST_SHOWN = 6  # tools that get an example made from their schema
_GETTERS = ("get", "fetch", "find", "read", "check", "lookup", "show")


def examples(tools: list[Tool]) -> list[Example]:
    """The written examples that these tools allow, or else some made from their schemas."""
    simple = {tool.name: name for tool in tools if (name := _text_parameter(tool))}
    found = [
        example._replace(turns=[t._replace(args={simple[t.tool]: t.args}) for t in example.turns])
        for example in WRITTEN
        if all(turn.tool in simple for turn in example.turns)
    ]
    if "search" not in simple:
        return [*_made_up(tools), *found] if tools else []
    own = [t for t in tools if t.source == "user" and not t.changes and t.name not in _WRITTEN_FOR]
    return [*found, *(_single(tool, at) for at, tool in enumerate(own[:MOST_SHOWN]))]


def _text_parameter(tool: Tool) -> str | None:
    required = [(name, entry) for name, entry, needed in parameters(tool) if needed]
    return required[0][0] if len(required) == 1 and required[0][1].get("type") == "string" else None


def _made_up(tools: list[Tool]) -> list[Example]:
    # The model may repeat an example, so it gets harmless tools if there are any.
    harmless = [t for t in tools if not t.changes] or tools[:1]
    first, *rest = shown = sorted(harmless, key=lambda t: -len(_sample(t, 0)))[:MOST_SHOWN]
    made = [_failure(first)]
    if rest:
        made.append(_pair(rest[-1], first))
    taker = next((tool for tool in shown if _text_parameter(tool)), None)
    # One chain only: with two, a small model goes on to the second tool whatever was asked.
    if taker and (giver := next((t for t in reversed(shown) if t is not taker), None)):
        made.append(_chain(giver, taker))
    return made + [_single(tool, at) for at, tool in enumerate(shown)]


def _failure(tool: Tool) -> Example:
    turn, wanted = _turn(tool, 1, "Error: not available."), _subject(tool, 1)
    thought, answer = "The tool failed, so I have no result.", f"I could not get the {wanted}."
    return Example(f"What is the {wanted}?", [turn], thought, answer)


def _single(tool: Tool, number: int) -> Example:
    """The answer is in the task's own words: any fixed phrase would be copied into every answer."""
    result, wanted = 64 + 7 * number, _subject(tool, 2 * number)
    seen = f"value: {result}, state: open" if number % 2 else str(result)
    turn, answer = _turn(tool, 2 * number, seen), f"The {wanted} is {result}."
    return Example(f"What is the {wanted}?", [turn], f'The tool says "{seen}".', answer)


def _pair(one: Tool, other: Tool) -> Example:
    """The parts of a task go in one reply."""
    turns = [
        _turn(one, 1, "38")._replace(thought="I need to do two separate things."),
        _turn(other, 1, "52")._replace(thought=""),
    ]
    first, second = _subject(one, 1), _subject(other, 1)
    answer = f"The {first} is 38. The {second} is 52."
    return Example(f"What is the {first}, and the {second}?", turns, "I have every part.", answer)


def _chain(giver: Tool, taker: Tool) -> Example:
    """One tool's result is the other's argument."""
    then = f'The tool says "Omega". Next I {_wish(taker)}.'
    turns = [
        _turn(giver, 3, "Omega"),
        Turn(then, taker.name, {_text_parameter(taker): "Omega"}, "29"),
    ]
    wanted = f"{_noun(taker)} of the {_subject(giver, 3)}"
    answer = f"The {wanted}, Omega, is 29."
    return Example(f"What is the {wanted}?", turns, 'The tool says "29".', answer)


def _turn(tool: Tool, variant: int, observation: str) -> Turn:
    return Turn(f"I need to {_wish(tool)}.", tool.name, _sample(tool, variant), observation)


def _wish(tool: Tool) -> str:
    """The need in words comes before the tool's name, which a small model otherwise guesses."""
    wish = clip(tool.description.split(". ")[0], 100).rstrip(".") or f"use {tool.name}"
    return wish[0].lower() + wish[1:]


def _noun(tool: Tool) -> str:
    """`getStockLevel` as "stock level"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", tool.name.rpartition("__")[2])
    first, *rest = [word.lower() for word in words] or ["result"]
    return " ".join(rest if rest and first in _GETTERS else [first, *rest])


def _subject(tool: Tool, variant: int) -> str:
    values = [v if isinstance(v, str) else literal(v) for v in _sample(tool, variant).values()]
    return _noun(tool) + (f" for {' and '.join(values)}" if values else "")


def _sample(tool: Tool, variant: int) -> dict[str, Any]:
    entries = [(name, entry) for name, entry, required in parameters(tool) if required]
    return {name: _value(entry, variant + 2 * at) for at, (name, entry) in enumerate(entries)}


def _value(schema: Any, variant: int, depth: int = 0) -> Any:
    schema = schema if isinstance(schema, dict) and depth < 4 else {}
    for key in ("enum", "examples", "anyOf", "oneOf"):
        if isinstance(options := schema.get(key), list) and options:
            nested = key.endswith("Of")
            return (
                _value(options[0], variant, depth + 1)
                if nested
                else options[variant % len(options)]
            )
    kind = schema.get("type")
    match kind[0] if isinstance(kind, list) and kind else kind:
        case "integer" | "number":
            return 3 + variant
        case "boolean":
            return True
        case "array":
            return [_value(schema.get("items"), variant, depth + 1)]
        case "object":
            return {}
        case "null":
            return None
    return ("alpha", "beta", "gamma", "delta")[variant % 4]
