"""Worked examples. A small model copies them, so they call only tools that are on offer."""

from typing import Any, NamedTuple

from agent.react.writing import literal, parameters
from agent.text import clip
from agent.tool import Tool


class Turn(NamedTuple):
    thought: str
    tool: str
    args: Any  # in the written examples: the value of the tool's one parameter
    observation: str


class Example(NamedTuple):
    task: str
    turns: list[Turn]
    thought: str
    answer: str


# Each thought names what is asked and what is known before it decides. With a stock phrase in
# its place, a small model repeats the phrase and answers too early.
_WRITTEN = (
    Example(
        "How tall is the Gannet tower?",
        [
            Turn(
                "I need the tower's height.",
                "search",
                "Gannet tower",
                "The Gannet tower is 71 m tall.",
            )
        ],
        "Asked: its height. Known: 71 m. Missing: nothing.",
        "The Gannet tower is 71 m tall.",
    ),
    Example(
        "How old is the captain of the Marlin?",
        [
            Turn(
                "I need the captain's name, then the age.",
                "search",
                "Marlin captain",
                "Ines Okoro commands the Marlin.",
            ),
            Turn(
                "Asked: the captain's age. Known: the name, Ines Okoro. Missing: the age.",
                "search",
                "Ines Okoro",
                "Ines Okoro is 58.",
            ),
        ],
        "Asked: the captain's age. Known: 58. Missing: nothing.",
        "The captain, Ines Okoro, is 58.",
    ),
    Example(
        "How long is the Pell bridge?",
        [
            Turn(
                "I need the bridge's length.",
                "search",
                "Pell bridge",
                "The Dray bridge is 210 m long.",
            )
        ],
        "Asked: the Pell bridge. Known: only another bridge.",
        "I could not find how long the Pell bridge is.",
    ),
    Example(
        "Share 936 stamps among 8 albums.",
        [Turn("I need 936 / 8.", "calculator", "936 / 8", "117")],
        "Asked: stamps per album. Known: 117. Missing: nothing.",
        "Each album gets 117 stamps.",
    ),
    Example(
        "Give me the depth of Lake Orrin, 35 squared, and the number of words in 'mind the gap'.",
        [
            Turn(
                "I need the depth, 35 squared and the word count.",
                "search",
                "Lake Orrin",
                "Lake Orrin is 64 m deep.",
            ),
            Turn(
                "Asked: depth, 35 squared, word count. Known: depth. Missing: 35 squared.",
                "calculator",
                "35 ** 2",
                "1225",
            ),
            Turn(
                "Asked: depth, 35 squared, word count. Known: depth, 35 squared. "
                "Missing: word count.",
                "word_count",
                "mind the gap",
                "3",
            ),
        ],
        "Asked: depth, 35 squared, word count. Known: all three. Missing: nothing.",
        "Lake Orrin is 64 m deep, 35 squared is 1225, and the text has 3 words.",
    ),
    Example(
        "How heavy are 6 crates of pears?",
        [
            Turn(
                "I need the weight of one crate, then times 6.",
                "search",
                "crate of pears",
                "A crate of pears weighs 23 kg.",
            ),
            Turn(
                "Asked: the weight of 6. Known: one weighs 23 kg. Missing: 6 * 23.",
                "calculator",
                "6 * 23",
                "138",
            ),
        ],
        "Asked: the weight of 6. Known: 138 kg. Missing: nothing.",
        "6 crates of pears weigh 138 kg.",
    ),
)


def examples(tools: list[Tool]) -> list[Example]:
    """The written examples that these tools allow, or else some made from their schemas."""
    simple = {tool.name: name for tool in tools if (name := _text_parameter(tool))}
    found = [
        example._replace(turns=[t._replace(args={simple[t.tool]: t.args}) for t in example.turns])
        for example in _WRITTEN
        if all(turn.tool in simple for turn in example.turns)
    ]
    if "search" in simple or not tools:
        return found
    return [*_made_up(tools), *found]


def _text_parameter(tool: Tool) -> str | None:
    required = [(name, entry) for name, entry, needed in parameters(tool) if needed]
    return required[0][0] if len(required) == 1 and required[0][1].get("type") == "string" else None


def _made_up(tools: list[Tool]) -> list[Example]:
    # The model may repeat an example, so harmless tools come first; then the most instructive.
    ranked = sorted(
        tools, key=lambda t: (t.changes, t.name == "calculator", -min(len(_sample(t, 0)), 3))
    )
    first, second = ranked[0], (ranked[1:] or ranked)[0]
    second = first if second.changes else second
    failure = Example(
        _request(second, 1),
        [
            Turn(
                f"The tool for this is {second.name}.",
                second.name,
                _sample(second, 1),
                "Error: not available.",
            )
        ],
        "The tool failed, so I have no result.",
        f"I could not do that: {second.name} failed.",
    )
    success = Example(
        _request(first, 0),
        [Turn(f"The tool for this is {first.name}.", first.name, _sample(first, 0), "64")],
        f"Asked: the result of {first.name}. Known: 64. Missing: nothing.",
        "The result is 64.",
    )
    return [failure, success]


def _request(tool: Tool, variant: int) -> str:
    wish = clip(tool.description.split(". ")[0], 100).rstrip(".") or f"Use {tool.name}"
    given = " and ".join(f"{name} {literal(v)}" for name, v in _sample(tool, variant).items())
    return f"{wish}, for {given}." if given else f"{wish}."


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
