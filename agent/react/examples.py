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


# A small model follows the commonest pattern, so half of these take one step. A thought first
# repeats the observation, in the same form whether an action or the answer comes next: any phrase
# that goes with only one of them would make the choice in the model's place.
_WRITTEN = (
    Example(
        "How long is the Pell bridge?",
        [Turn("I look it up.", "search", "Pell bridge", "The Dray bridge is 210 m long.")],
        "I found nothing on the Pell bridge.",
        "I could not find how long the Pell bridge is.",
    ),
    Example(
        "Share 936 stamps among 8 albums.",
        [Turn("I calculate it.", "calculator", "936 / 8", "117")],
        "The result is 117.",
        "Each album gets 117 stamps.",
    ),
    Example(
        "Square 35, get the depth of Lake Orrin and say how many words 'mind the gap' has.",
        [
            Turn("I calculate it.", "calculator", "35 ** 2", "1225"),
            Turn(
                "The result is 1225. Next I look up the depth.",
                "search",
                "Lake Orrin",
                "Lake Orrin is 64 m deep.",
            ),
            Turn(
                "I found that Lake Orrin is 64 m deep. Next I count the words.",
                "word_count",
                "mind the gap",
                "3",
            ),
        ],
        "The result is 3.",
        "35 squared is 1225, Lake Orrin is 64 m deep, and the text has 3 words.",
    ),
    Example(
        "How tall is the Gannet tower?",
        [Turn("I look it up.", "search", "Gannet tower", "The Gannet tower is 71 m tall.")],
        "I found that the Gannet tower is 71 m tall.",
        "The Gannet tower is 71 m tall.",
    ),
    Example(
        "How heavy are 6 crates of pears?",
        [
            Turn("I look it up.", "search", "crate of pears", "A crate of pears weighs 23 kg."),
            Turn(
                "I found that a crate weighs 23 kg. Next I calculate it for 6.",
                "calculator",
                "6 * 23",
                "138",
            ),
        ],
        "The result is 138.",
        "6 crates of pears weigh 138 kg.",
    ),
    Example(
        "How old is the captain of the Marlin?",
        [
            Turn(
                "I look it up.",
                "search",
                "captain of the Marlin",
                "The Marlin is commanded by Ines Okoro.",
            ),
            Turn(
                "I found that the Marlin is commanded by Ines Okoro. Next I look up Ines Okoro.",
                "search",
                "Ines Okoro age",
                "Ines Okoro is 58 years old.",
            ),
        ],
        "I found that Ines Okoro is 58 years old.",
        "The captain of the Marlin, Ines Okoro, is 58 years old.",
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
        "The result is 64.",
        "It is 64.",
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
