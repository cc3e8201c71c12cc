import itertools
import re
from typing import Literal

import pytest

from agent import Agent, Decision, Tool, ToolError, ToolRegistry, tool
from agent import events as ev
from agent.history import Step
from agent.protocol import GO_ON
from agent.react import Text, describe, parse, signature
from tests.helpers import Scripted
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


def test_examples_are_valid_and_call_only_tools_on_offer():
    for size in range(1, len(ALL) + 1):
        for offered in itertools.combinations(ALL, size):
            tools = ToolRegistry(offered)
            frame = Text().prompt(tools)
            readings = [parse(m.content, tools) for m in frame.messages if m.role == "assistant"]
            assert any(r.calls for r in readings) and not any(r.repair for r in readings)
            assert any("could not" in (r.answer or "") for r in readings)
            roles = [message.role for message in frame.messages]
            assert roles == ["user", "assistant"] * len(readings)
            text = " ".join([frame.system, *(message.content for message in frame.messages)])
            absent = [each.name for each in ALL if each not in offered]
            assert not [name for name in absent if re.search(rf"\b{name}\b", text)]


def test_no_example_calls_a_tool_that_changes_things_if_there_is_another():
    frame = Text().prompt(ToolRegistry([erase, clock]))
    assert not any("erase" in message.content for message in frame.messages)


def test_the_frame_changes_only_with_the_shown_tools():
    text, tools = Text(), ToolRegistry([clock])
    frame = text.prompt(tools)
    tools.add(convert, hidden=True)
    tools.reveal("convert")
    assert text.prompt(tools) is frame
    tools.add(erase)
    assert describe(erase) in text.prompt(tools).system
    assert "convert" not in text.prompt(tools).system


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
    model = Scripted("Final Answer: 19 cost 853.", "Final Answer: I could not tell.")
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
    assert signature(odd) in Text().prompt(ToolRegistry([odd])).system


def test_a_users_tool_gets_an_example_beside_the_built_in_ones():
    frame = Text().prompt(ToolRegistry(ALL))
    assert any("Action: convert(amount=" in message.content for message in frame.messages)


@pytest.mark.parametrize(
    ("name", "noun"),
    [("get_stock_level", "stock level"), ("shop__findURLTitle", "url title"), ("read", "read")],
)
def test_a_made_up_example_answers_in_the_words_of_its_task(name, noun):
    *_, task, _, _, answer = Text().prompt(ToolRegistry([tool(name=name)(clock.run)])).messages
    assert task.content == f"Example task: What is the {noun}?"
    assert answer.content.endswith(f"Final Answer: The {noun} is 64.")
