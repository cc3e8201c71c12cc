"""Build the worked examples in the prompt.

A tool may bring its own examples. For tools that do not, some are made up from their schemas.
"""

import re
from dataclasses import replace
from typing import Any

from agent.react.writing import literal, parameters
from agent.text import clip
from agent.tool import Example, Tool, Turn

MOST_SHOWN = 6  # tools that get an example made from their schema
_GETTERS = ("get", "fetch", "find", "read", "check", "lookup", "show")


def examples_for(tools: list[Tool]) -> list[Example]:
    """Choose the examples. They call only these tools, because a small model copies them."""
    by_name = {tool.name: tool for tool in tools}
    written = [fitted for tool in tools for e in _own(tool) if (fitted := _fitted(e, by_name))]
    written.sort(key=lambda example: example.order)
    covered = {name for example in written for _, name, _, _ in example.calls}
    bare = [tool for tool in tools if tool.name not in covered]
    if any(len(example.replies()) > 1 for example in written):
        # These examples already show several steps in a row, so one call is enough for other tools.
        own = [tool for tool in bare if tool.source == "user" and not tool.changes]
        return [*written, *(_single(tool, at) for at, tool in enumerate(own[:MOST_SHOWN]))]
    usable = [tool for tool in tools if tool in bare or tool.source != "user"]
    return [*_made_up(usable), *written] if usable else written


def _own(tool: Tool) -> list[Example]:
    """The tool's own examples. Its class may use `examples` for something else, so check types."""
    listed = tool.examples if isinstance(tool.examples, list | tuple) else ()
    return [example for example in listed if isinstance(example, Example)]


def _fitted(example: Example, tools: dict[str, Tool]) -> Example | None:
    """Fit an example to these tools by naming every argument. None if a call cannot be made."""
    turns = []
    for turn in map(Turn._make, example.calls):
        if turn.tool not in tools:
            return None
        if isinstance(turn.args, str):
            if (name := _text_parameter(tools[turn.tool])) is None:
                return None
            turn = turn._replace(args={name: turn.args})
        turns.append(turn)
    return replace(example, calls=turns)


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
    """An example with one call.

    Its answer reuses the task's words, because a model would copy a fixed phrase into every
    answer.
    """
    result, wanted = 64 + 7 * number, _subject(tool, 2 * number)
    seen = f"value: {result}, state: open" if number % 2 else str(result)
    turn, answer = _turn(tool, 2 * number, seen), f"The {wanted} is {result}."
    return Example(f"What is the {wanted}?", [turn], f'The tool says "{seen}".', answer)


def _pair(one: Tool, other: Tool) -> Example:
    """An example that shows two independent calls in one reply."""
    turns = [
        _turn(one, 1, "38")._replace(thought="I need to do two separate things."),
        _turn(other, 1, "52")._replace(thought=""),
    ]
    first, second = _subject(one, 1), _subject(other, 1)
    answer = f"The {first} is 38. The {second} is 52."
    return Example(f"What is the {first}, and the {second}?", turns, "I have every part.", answer)


def _chain(giver: Tool, taker: Tool) -> Example:
    """An example in which the result of `giver` becomes the argument of `taker`."""
    then = f'The tool says "Omega". Next I {_purpose(taker)}.'
    turns = [
        _turn(giver, 3, "Omega"),
        Turn(then, taker.name, {_text_parameter(taker): "Omega"}, "29"),
    ]
    wanted = f"{_noun(taker)} of the {_subject(giver, 3)}"
    answer = f"The {wanted}, Omega, is 29."
    return Example(f"What is the {wanted}?", turns, 'The tool says "29".', answer)


def _turn(tool: Tool, variant: int, observation: str) -> Turn:
    return Turn(f"I need to {_purpose(tool)}.", tool.name, _sample(tool, variant), observation)


def _purpose(tool: Tool) -> str:
    """What the tool does, as words to follow "I need to".

    The example states this need before it names the tool. Otherwise a small model guesses the
    name.
    """
    wish = clip(tool.description.split(". ")[0], 100).rstrip(".") or f"use {tool.name}"
    return wish[0].lower() + wish[1:]


def _noun(tool: Tool) -> str:
    """What the tool returns, judged by its name: `getStockLevel` gives "stock level"."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", tool.name.rpartition("__")[2])
    first, *rest = [word.lower() for word in words] or ["result"]
    return " ".join(rest if rest and first in _GETTERS else [first, *rest])


def _subject(tool: Tool, variant: int) -> str:
    values = [v if isinstance(v, str) else literal(v) for v in _sample(tool, variant).values()]
    return _noun(tool) + (f" for {' and '.join(values)}" if values else "")


def _sample(tool: Tool, variant: int) -> dict[str, Any]:
    """Made-up values for the required parameters. `variant` varies them between examples."""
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
