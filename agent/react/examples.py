"""Worked examples. A small model copies them, so they call only tools that are on offer."""

from typing import Any

from agent.react.worked import WRITTEN, Example, Turn
from agent.react.writing import literal, parameters
from agent.text import clip
from agent.tool import Tool

_WRITTEN_FOR = {turn.tool for example in WRITTEN for turn in example.turns}
MOST_SHOWN = 6  # tools that get an example made from their schema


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
    return [*found, *(_success([tool], at) for at, tool in enumerate(own[:MOST_SHOWN]))]


def _text_parameter(tool: Tool) -> str | None:
    required = [(name, entry) for name, entry, needed in parameters(tool) if needed]
    return required[0][0] if len(required) == 1 and required[0][1].get("type") == "string" else None


def _made_up(tools: list[Tool]) -> list[Example]:
    # The model may repeat an example, so it gets harmless tools if there are any.
    harmless = [t for t in tools if not t.changes] or tools[:1]
    first, *rest = shown = sorted(harmless, key=lambda t: -len(_sample(t, 0)))[:MOST_SHOWN]
    failed = Turn(_need(first), first.name, _sample(first, 1), "Error: not available.")
    answer = f"I could not do that: {first.name} failed."
    made = [Example(_request(first, 1), [failed], "The tool failed, so I have no result.", answer)]
    if rest:
        made.append(_success([rest[-1], first], 1))
    taker = next((tool for tool in shown if _text_parameter(tool)), None)
    if taker and (giver := next((t for t in reversed(shown) if t is not taker), None)):
        made.append(_chain(giver, taker))
    return made + [_success([tool], 2 * at) for at, tool in enumerate(shown)]


def _success(tools: list[Tool], variant: int) -> Example:
    """One reply, with a call of each tool."""
    results = [str(64 + 7 * (variant + at)) for at in range(len(tools))]
    thoughts = ["I need to do two separate things.", ""] if tools[1:] else [_need(tools[0])]
    turns = [
        Turn(thought, tool.name, _sample(tool, variant), result)
        for thought, tool, result in zip(thoughts, tools, results, strict=True)
    ]
    task = ", and ".join(_request(tool, variant)[:-1] for tool in tools) + "."
    if tools[1:]:
        return Example(
            task, turns, "I have every part.", "The first is {}. The second is {}.".format(*results)
        )
    return Example(
        task,
        turns,
        f"The result is {results[0]}.",
        f"The result is {results[0]}{_given(tools[0], variant)}.",
    )


def _chain(giver: Tool, taker: Tool) -> Example:
    """One tool's result is the other's argument."""
    name = _text_parameter(taker)
    turns = [
        Turn(
            f"I do not know the {name} yet. {_need(giver)}", giver.name, _sample(giver, 3), "Omega"
        ),
        Turn(f"The result is Omega. {_need(taker)}", taker.name, {name: "Omega"}, "29"),
    ]
    task = f"{_wish(taker)}, for the {name} that this gives: {_request(giver, 3)}"
    return Example(task, turns, "The result is 29.", "The result is 29, for Omega.")


def _wish(tool: Tool) -> str:
    return clip(tool.description.split(". ")[0], 100).rstrip(".") or f"Use {tool.name}"


def _need(tool: Tool) -> str:
    """The need in words comes before the tool's name, which a small model otherwise guesses."""
    return f"I need to {_wish(tool)[0].lower()}{_wish(tool)[1:]}."


def _request(tool: Tool, variant: int) -> str:
    return f"{_wish(tool)}{_given(tool, variant)}."


def _given(tool: Tool, variant: int) -> str:
    given = " and ".join(f"{name} {literal(v)}" for name, v in _sample(tool, variant).items())
    return given and f", for {given}"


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
