import itertools
import re
from pathlib import Path
from typing import Literal

import pytest

from agent import Agent, Decision, Example, Tool, ToolError, ToolRegistry, tool
from agent import events as ev
from agent.conversation.history import Step
from agent.conversation.protocol import GO_ON
from agent.react import Text
from agent.react.parsing.parser import parse
from agent.react.writing import describe, signature
from agent.small.prompts import SmallText
from agent.tool import Turn
from tests.command import write
from tests.helpers import Scripted
from tests.tools.helpers import text
from tools.builtin import builtin_tools
from tools.calculator import Calculator
from tools.search import Search
from tools.word_count import WordCount


@tool
def convert(amount: float, unit: Literal["km", "mi"] = "km", note: str | None = None) -> str:
    """Convert a length.

    Args:
        amount: How much.
    """
    raise ToolError("out of order.")


@tool
def clock() -> str:
    return "noon"


@tool(changes=True)
def erase(paths: list[str], force: bool): ...


ALL = [Calculator(), Search(), WordCount(), convert, clock, erase]


def with_schema(schema):
    return type("Odd", (Tool,), {"name": "odd", "parameters": schema, "run": print})()


def test_examples_are_valid_and_call_only_our_tools_that_are_on_offer():
    for size in range(1, len(ALL) + 1):
        for offered in itertools.combinations(ALL, size):
            tools = ToolRegistry(offered)
            frame = SmallText().for_tools(tools.shown())
            readings = [parse(m.content, tools) for m in frame.messages if m.role == "assistant"]
            assert readings[0].answer and not any(r.repair for r in readings)
            assert {tools[c.tool].source for r in readings for c in r.calls} <= {"built-in"}
            roles = [message.role for message in frame.messages]
            assert roles == ["user", "assistant"] * len(readings)
            text = " ".join([frame.system, *(message.content for message in frame.messages)])
            absent = [each.name for each in ALL if each not in offered]
            assert not [name for name in absent if re.search(rf"\b{name}\b", text)]
            assert not Text().for_tools(tools.shown()).messages


async def test_the_examples_are_true():
    """Given the files and notes that they speak of, the real tools say what the examples say."""
    examples = [e for each in builtin_tools(workspace=Path()) for e in each.examples]
    turns = [turn for example in examples for turn in map(Turn._make, example.calls)]
    write("notes/a.md", "\n\n".join(turn.result for turn in turns if turn.tool == "search"))
    for turn in (turn for turn in turns if turn.tool == "read_file"):
        write(turn.args, turn.result)
    tools = ToolRegistry(builtin_tools(workspace=Path(), notes=Path("notes")))
    assert len(turns) > 5
    for _, name, args, result in turns:
        given = ([], args) if isinstance(args, dict) else ([args], {})
        assert result in await text(tools[name], *given[0], **given[1])
    await tools["query"].aclose()


def test_the_frame_changes_only_with_the_shown_tools():
    agent = Agent(model := Scripted("One.", "Two.", "Three."), [clock])
    agent.run("Go")
    agent.tools.add(convert, hidden=True)
    agent.tools.reveal("convert")
    agent.run("Go")
    agent.tools.add(erase)
    agent.run("Go")
    first, second, third = (request.system for request in model.requests)
    assert first == second and describe(erase) in third and "convert" not in third


def test_each_request_extends_the_one_before():
    model = Scripted("**Action**: clock", "Hm\nAction: nope", "Final Answer: Noon.", "Bye.")
    agent = Agent(model, [clock])
    agent.run("When?")
    agent.run("Thanks.")
    for before, after in itertools.pairwise(model.requests):
        assert after.system == before.system
        assert after.messages[: len(before.messages)] == before.messages
    said = [message.content for message in model.requests[-1].messages[-7:]]
    assert said[:3] == ["Task: When?", "Action: clock()", "Observation: noon\n\nThe task is: When?"]
    assert said[3] == "Hm\nAction: nope"
    assert said[5:] == ["Final Answer: Noon.", "Task: Thanks."]


def test_the_model_reads_an_edited_call_and_which_result_is_whose():
    def hook(pause):
        return Decision(args={"amount": 2}) if pause.action and pause.action.args else None

    model = Scripted("Action: convert(1)\nAction: clock()", "Final Answer: Noon.")
    Agent(model, [convert, clock], hook=hook).run("Go.")
    assert [message.content for message in model.requests[1].messages[-2:]] == [
        "Action: convert(amount=2)\nAction: clock()",
        "Observation: [convert(amount=2)] Error: out of order.\nObservation: [clock()] noon"
        "\n\nThe task is: Go.",
    ]


def test_the_reminder_is_of_the_task_in_hand_unless_that_is_long():
    tasks = ["First.", "Second.", "First.", "Long. " * 100]
    model = Scripted(*["Action: clock()", "Noon."] * len(tasks))
    agent = Agent(model, [clock])
    for task in tasks:
        agent.run(task)
    ends = [request.messages[-1].content.split()[-1] for request in model.requests[1::2]]
    assert ends == ["First.", "Second.", "First.", "noon"]


def test_long_reasoning_is_shortened_to_its_end():
    model = Scripted(f"<think>{'Hm. ' * 2000}So, the clock.</think>Action: clock()", "Noon.")
    Agent(model, [clock]).run("When?")
    said = model.requests[1].messages[-2].content
    assert said.endswith("So, the clock.\nAction: clock()") and len(said) < 700


def test_a_lone_thought_is_followed_by_go_on():
    step = Step(1, ev.Reply(1, "old"), thought="Try the clock.", edited=True)
    assert [m.content for m in Text().write(step, str)] == ["Thought: Try the clock.", GO_ON]


def test_an_answer_that_went_back_is_shown_without_its_invented_figure():
    model = Scripted("Final Answer: 19 cost 853.", "Final Answer: I could not tell.", small=True)
    Agent(model, [clock]).run("What do 19 cost?")
    assert model.requests[1].messages[-2].content == "Final Answer: 19 cost ?."


def test_a_tools_entry():
    line = 'convert(amount: number, unit: "km" or "mi" = "km", note?: string)'
    assert signature(convert) == line
    assert describe(convert) == f"- {line}: Convert a length.\n    amount: How much."
    assert describe(clock) == "- clock()"


@pytest.mark.parametrize(
    "entry",
    [
        True,
        {"$ref": "#/$defs/Thing"},
        {"type": ["string", "null"], "description": 5},
        {"type": "array", "items": [{"type": "string"}]},
        {"type": "array", "items": {"type": "object", "properties": {"a\nb": {"type": "number"}}}},
        {"type": "object", "properties": ["a"]},
        {"anyOf": 3},
        {"enum": None},
        {"enum": list(range(1000))},
    ],
)
def test_any_schema_gives_one_short_line(entry):
    odd = with_schema({"properties": {"x": entry}, "required": ["x"]})
    assert re.fullmatch(r"odd\(x: .{1,200}\)", signature(odd))
    assert signature(odd) in Text().for_tools([odd]).system


def test_a_users_tool_gets_no_example_but_its_own_even_with_a_built_in_name():
    own = Example("Time?", [("I look.", "clock", {}, "noon")], "So.", "Noon.")
    tools = [
        Search(),
        tool(name="calculator")(lambda expression: 0),
        tool(examples=[own])(clock.run),
    ]
    for protocol in (Text(), SmallText()):
        said = " ".join(message.content for message in protocol.for_tools(tools).messages)
        assert "Action: clock()" in said and "calculator" not in said
