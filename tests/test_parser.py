import json
from pathlib import Path
from typing import Literal

import pytest

from agent import Agent, ToolRegistry, tool
from agent.backends import Replay
from agent.backends.base import Done
from agent.calling.arguments import ArgumentError
from agent.react import Text
from agent.react.parsing.binding import read_arguments
from agent.react.parsing.parser import parse
from tests.helpers import Scripted, collect, of

LINES = (Path(__file__).parent / "data" / "replies.jsonl").read_text("utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]


@tool
def calculator(expression: str): ...
@tool
def search(query: str): ...
@tool
def word_count(text: str): ...
@tool
def write_file(path: str, content: str): ...
@tool
def read_file(path: str): ...
@tool
def current_time(): ...
@tool
def add(a: int, b: float = 0): ...
@tool
def tag(names: list[str], colour: Literal["red", "blue"] = "red", note: str | None = None): ...
@tool
def store(data: dict): ...


TOOLS = ToolRegistry(
    [calculator, search, word_count, write_file, read_file, current_time, add, tag, store]
)


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
async def test_a_reply_is_read_as_labelled(case):
    events = await collect(Agent(Replay([case["reply"]]), TOOLS, max_iterations=1).stream("Go."))
    if of(events, "repair"):
        got = {"type": "repair"}
    elif actions := of(events, "action"):
        got = {"type": "actions", "calls": [{"tool": a.tool, "args": a.args} for a in actions]}
    else:
        got = {"type": "final", "answer": events[-1].answer}
    assert got == case["expect"]


@pytest.mark.parametrize(
    ("reply", "args"),
    [
        ("- **Action:** `search`\n- **Action Input:** `tin`", ["tin"]),
        ("1. Thought: Go.\n2. Action: search\n3. Action Input: tin", ["tin"]),
        ("### Action\nsearch\n### Action Input\ntin", ["tin"]),
        ("__Action__: **search**\n__Action Input__: tin", ["tin"]),
        ("**Action: search**\n**Action Input:** tin", ["tin"]),
        ("> Action : search('tin')", ["tin"]),
        ("\ufeffAction: search('tin')", ["tin"]),
        ("Thought: I look it up. Action: search('tin')", ["tin"]),
        ("Thought: I look it up.\nsearch('tin')", ["tin"]),
        ("search(query='tin')", ["tin"]),
        ("Action: functions.search({'Query': 'tin'})", ["tin"]),
        ("Action: word count\nAction Input: a b", ["a b"]),
        ("Action: Word Count Action Input: a b", ["a b"]),
        ("Action: word\\_count('a b')", ["a b"]),
        ("Action: search, Action Input: tin", ["tin"]),
        ("Action: search()\nAction Input: tin", ["tin"]),
        ("Action: search (to be sure)\nAction Input: tin", ["tin"]),
        ("Action: search: tin", ["tin"]),
        ('Action: search "tin"', ["tin"]),
        ('Action: search\n{"query": "tin"}', ["tin"]),
        ("Action: search\nArguments: query='tin'", ["tin"]),
        ("Action: search\nAction Input: query: tin", ["tin"]),
        ("Action: search\nAction Input: site:x.org tin", ["site:x.org tin"]),
        ("Action: search\nAction Input: 'spill the beans' origin", ["'spill the beans' origin"]),
        ('Action: search\nAction Input: "tin" or "lead"', ['"tin" or "lead"']),
        ("Action: search\nAction Input: tin\n\nI will wait for the result.", ["tin"]),
        ("Action: search\r\nAction Input: tin\r\nObs", ["tin"]),
        ("Action: search\nAction Input: tin\n**Observation", ["tin"]),
        ("Action: search\nAction Input: 007", ["007"]),
        ("Action: search\nAction Input: tin</s>", ["tin"]),
        ("Action: search(Rome, Italy)", ["Rome, Italy"]),
        ("Action: search(https://x.org/?a=1)", ["https://x.org/?a=1"]),
        ("Action: search[Rock 'n' Roll (film)]", ["Rock 'n' Roll (film)"]),
        ("Action: search['Til Death]", ["'Til Death"]),
        ('Action: search["tin"]', ["tin"]),
        ("Action: search[Alien: Covenant] to be sure", ["Alien: Covenant"]),
        ("Action: search('tin') and I'll see", ["tin"]),
        ("Action: search(‘l’Etna’)", ["l’Etna"]),
        ("Action: search('the dogs' bowls')", ["the dogs' bowls"]),
        ('Action: search("the "big" one")', ['the "big" one']),
        ("Action: search\nAction Input: {“query”: “tin”}", ["tin"]),
        ("Action：search\nAction Input：｛a｝", ["｛a｝"]),
        ("Action: calculator((1 + 2) * max(3, 4))", ["(1 + 2) * max(3, 4)"]),
        ("Action: calculator(1.50)", ["1.50"]),
        ("Action: calculator('2 + 2') = 4", ["2 + 2"]),
        ('Action: calculator({"expression": 2 + 2})', ["2 + 2"]),
        ("Action: calculator\nAction Input: (1 + 2) * 3", ["(1 + 2) * 3"]),
        ("Action: word_count\nAction Input: import os\n\nprint(1)", ["import os\n\nprint(1)"]),
        ("Action: word_count\nAction Input:\n```py\nAction: x\n  y\n```", ["Action: x\n  y"]),
        ('Action: write_file("a", "print("hi")")', ["a", 'print("hi")']),
        ('Action: write_file("a", """say "hi"""")', ["a", 'say "hi"']),
        (
            'Action: write_file("a", """x\n</think>\n<|im_end|>""")',
            ["a", "x\n</think>\n<|im_end|>"],
        ),
        ("Action: write_file\nAction Input: path: a\ncontent: b", ["a", "b"]),
        ('Action: write_file\nAction Input: "a", "b"', ["a", "b"]),
        ('Action: write_file["a", "b"]', ["a", "b"]),
        (r'Action: read_file("C:\new\data.txt")', [r"C:\new\data.txt"]),
        (r'Action: read_file("C:\temp\notes.txt")', [r"C:\temp\notes.txt"]),
        (r'Action: read_file("C:\\temp\\notes.txt")', [r"C:\temp\notes.txt"]),
        (r'Action: search("\bcat\b\s+")', [r"\bcat\b\s+"]),
        (r'Action: search(r"a\nb")', [r"a\nb"]),
        (r'Action: search("\ud83d\ude00")', ["😀"]),
        ("Action: add(2, b=0.5)", [2, 0.5]),
        ("Action: add\nAction Input: 2", [2]),
        ("Action: tag(['a', 'b',], colour=Blue, note=None)", [["a", "b"], "blue", None]),
        ('Action: tag\nAction Input: ["a", "b"]', [["a", "b"]]),
        ('Action: store({"k": [1, true, "2"]})', [{"k": [1, True, "2"]}]),
        ("Action: current_time\nAction Input: N/A", []),
        ("Action: current_time\nAction Input:\nObservation: 9", []),
        ('Action: current_time\nAction Input: ""', []),
        ("Action: current_time({})", []),
        ('```json\n{"action": "search", "action_input": "tin"}\n```', ["tin"]),
        ('{"function": {"name": "search", "arguments": "{\\"query\\": \\"tin\\"}"}}', ["tin"]),
        ('[TOOL_CALLS] [{"name": "search", "arguments": {"query": "tin"}}]', ["tin"]),
        ('[TOOL_CALLS]search[ARGS]{"query": "tin"}', ["tin"]),
        ('<|python_tag|>{"name": "search", "parameters": {"query": "tin"}}<|eom_id|>', ["tin"]),
        ('<function=search>{"query": "tin"}</function>', ["tin"]),
        ('<invoke name="search"><parameter name="query">tin</parameter></invoke>', ["tin"]),
        (
            "<|channel|>analysis<|message|>Hm.\nFinal Answer: no<|end|><|start|>assistant "
            'to=functions.search<|channel|>commentary<|message|>{"query": "tin"}<|call|>',
            ["tin"],
        ),
        ("<thinking>Action: add(1)</thinking>Action: search('tin')", ["tin"]),
        ("So:\nObservation: x\nAction: add(1)\n</think>\nAction: search('tin')", ["tin"]),
        ("Action: search\nAction Input: lead\n</think>\nAction: search('tin')", ["tin"]),
    ],
)
def test_one_call(reply, args):
    reading = parse(reply, TOOLS)
    assert [list(call.args.values()) for call in reading.calls] == [args], reading


@pytest.mark.parametrize(
    "reply",
    [
        "Action: search('a'), search('b')",
        "Action: [search(query='a'), search(query='b')]",
        "Action: search('a')\nsearch('b')",
        "Action: search[a]\nAction: search[b]\nAction: Finish[c]",
        '<tool_call>{"name": "search", "arguments": {"query": "a"}}</tool_call>\n'
        "<tool_call>\n<function=search>\n<parameter=query>\nb\n</parameter>\n</function>",
    ],
)
def test_two_calls(reply):
    assert [call.args["query"] for call in parse(reply, TOOLS).calls] == ["a", "b"]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**Final Answer: 42**", "42"),
        ("Thought: Done.\nAnswer: 42", "42"),
        ("Thought: Done. Final Answer: 42", "42"),
        ("Final Answer: Final Answer: 42", "42"),
        ("Action: Final Answer: 42", "42"),
        ("Action: Final Answer\nAction Input: 42", "42"),
        ("Action: finish(answer='42')", "42"),
        ("Action: Finish\nFinal Answer: 42", "42"),
        ("Action:\nFinal Answer: 42", "42"),
        ("Action: N/A\nAction Input: N/A\nFinal Answer: 42", "42"),
        ("Action: No action needed.\nFinal Answer: 42", "42"),
        ("```\nThought: Done.\nFinal Answer: 42\n```", "42"),
        ("Final Answer: 42\n\nQuestion: And now?\nThought: Hm.\nAction: add(1)", "42"),
        ("<|channel|>final<|message|>42<|return|>", "42"),
        ("<think>Hm.</think>42", "42"),
        ("Final Answer: ```\nx\n```<|im_end|>", "```\nx\n```"),
        (
            "Final Answer: Log\nObservation: drip\nAction: mend it",
            "Log\nObservation: drip\nAction: mend it",
        ),
        (
            "Final Answer: `<|im_end|>` and </think> are tags.",
            "`<|im_end|>` and </think> are tags.",
        ),
        ("Final Answer: So:\n<think>\na\n</think>\nb", "So:\n<think>\na\n</think>\nb"),
        ("Question: Why?\nAnswer: Because.", "Question: Why?\nAnswer: Because."),
        ("search (the tool) finds notes.", "search (the tool) finds notes."),
        ("int main()\n{ return 'x; }", "int main()\n{ return 'x; }"),
    ],
)
def test_an_answer(reply, answer):
    assert parse(reply, TOOLS).answer == answer


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ("", "Final Answer:"),
        ("Action: serach('tin')", "Action: search(query=...)"),
        ("Action: search('tin'", "closing ) is missing"),
        ("Action: search[tin", "closing ] is missing"),
        ("Action: search(topic='tin')", "no parameter 'topic'"),
        ("Action: search(query='a', query='b')", "given twice"),
        ("Action: search('a', 'b')", "takes 1 argument"),
        ("Action: search(query)", "search(query: string)"),
        ('Action: search("a" + "b")', "comma is missing"),
        ('Action: search\nAction Input: "tin and', "no closing quote"),
        ("Action: search\nAction Input: 'tin and", "no closing quote"),
        ("Action: calculator(1 + 2) * 3", "text follows"),
        ("Action: write_file('a', 'print(f'hi')')", "text follows"),
        ("Action: write_file('a', result)", "must be in quotes"),
        ('Action: write_file({"path": "a" "content": "b"})', "comma is missing"),
        ("Action: write_file\nAction Input: path: a\ncontent: one\ntwo", "one JSON object"),
        ("Action: add(a='many')", "'a' must be integer"),
        ("Action: tag(['a'], 'bleu')", 'Write colour="blue" if you mean that'),
        ("Action: add(a=...)", "add(a: integer, b: number = 0)"),
        ("Action: search('a')\nAction: nothing_like_it('b')", 'no tool "nothing_like_it"'),
        ("Action: search('a')\nAction: nothing('b')", 'no tool "nothing"'),
        ("Action:\nweather('Porto')", 'no tool "weather"'),
        ("Action Input: tin", "Action:"),
        ('{"name": "search", "arguments": {"query": "ti', "no closing quote"),
        ('{"name": "weather", "parameters": {}}', 'no tool "weather"'),
        ("<function=search>\n<parameter=query>\nti", "not closed"),
        ("Action: store(" + "[" * 5000, "nested too deeply"),
        ("Thought: Hm.\nObservation: 12", "Only a tool gives an Observation"),
    ],
)
def test_a_repair_says_what_to_send(reply, advice):
    reading = parse(reply, TOOLS)
    assert advice in (reading.repair or ""), reading


@pytest.mark.parametrize("name", [each.name for each in TOOLS if each.parameters["required"]])
def test_the_blank_call_in_a_repair_does_not_run_if_it_is_copied(name):
    blank = parse(f"Action: {name}()", TOOLS).repair.splitlines()[-1]
    assert blank.startswith(f"Action: {name}(")
    assert "... is not a value" in parse(blank, TOOLS).repair


def test_an_invented_observation_is_cut_also_from_a_bad_call():
    for call in ("search('tin')", "weather('Porto')"):
        assert parse(f"Action: {call}\nObservation: 9", TOOLS).cut == "\nObservation: 9"


def test_reasoning_is_the_thought():
    assert parse("<think>Hm.</think>\nThought: So.\nAction: add(1)", TOOLS).thought == "Hm.\n\nSo."


def test_a_hidden_tool_can_be_called_and_a_tool_may_be_named_finish():
    tools = ToolRegistry()
    tools.add(tool(name="finish")(search.run), hidden=True)
    assert parse("Action: finish('x')", tools).calls[0].tool == "finish"


@pytest.mark.parametrize(
    "whole",
    [
        'Action: write_file("a", """Room\nObservation: drip""")',
        "<think>So far\nObservation: none</think>\nAction: add(1)",
        "Final Answer: So:\n```\nObservation: 2\n```",
    ],
)
async def test_a_reply_cut_by_the_stop_sequence_is_asked_for_again(whole):
    model = Scripted([whole.partition("\nObservation:")[0], Done("stop")], whole)
    events = await collect(Agent(model, TOOLS, max_iterations=1, guards=[]).stream("Go."))
    assert [request.stop for request in model.requests] == [("\nObservation:",), ()]
    assert [reply.text for reply in of(events, "reply")] == [whole]
    assert not of(events, "repair")


@pytest.mark.parametrize(
    ("reply", "thought", "answer"),
    [
        (
            "Thought: Add. Then see.\nAction: add(1)\nObservation: 1\nThought: x",
            "Add. Then see.",
            "",
        ),
        (
            "**Thought:** a < b\n\n**Final Answer:** Yes.\nAction: none",
            "a < b",
            "Yes.\nAction: none",
        ),
        ("<think>\nAction: add(1)\n</think>\nFinal Answer: 1<|im_end|>x", "Action: add(1)", "1"),
        ("Action: add(1)\nFinal Answer: 1", "", ""),
        ("Final Answer: It is. 42", "", "It is. 42"),
        ("Final Answer:\n42", "", "42"),
    ],
)
def test_the_preview_has_no_markers(reply, thought, answer):
    parts = Text().preview()(reply)
    shown = [
        "".join(text for part, text in parts if part == kind) for kind in ("thought", "answer")
    ]
    assert [text.strip() for text in shown] == [thought, answer]


@pytest.mark.parametrize(
    ("callee", "text", "args"),
    [
        (calculator, "(1 + 2) * 3", {"expression": "(1 + 2) * 3"}),
        (search, '{"query": "tin"}', {"query": "tin"}),
        (search, "query=tin", {"query": "tin"}),
        (search, "'tis so\nAction: x", {"query": "'tis so\nAction: x"}),
        (search, '"tin" or lead', {"query": '"tin" or lead'}),
        (search, "[draft] plan", {"query": "[draft] plan"}),
        (write_file, "path='a', content='b'", {"path": "a", "content": "b"}),
        (write_file, "path=a content='b c'", {"path": "a", "content": "b c"}),
        (add, "a=1 b=2", {"a": 1, "b": 2}),
        (add, "1, 2", {"a": 1, "b": 2}),
        (tag, '["a"]', {"names": ["a"]}),
        (current_time, "", {}),
    ],
)
def test_arguments_as_a_person_types_them(callee, text, args):
    assert read_arguments(callee, text) == args


@pytest.mark.parametrize("text", ["", "a", '{"path": "a"', "path='a', colour='b'"])
def test_bad_arguments_from_a_person(text):
    with pytest.raises(ArgumentError):
        read_arguments(write_file, text)


def test_an_unknown_keyword_is_not_taken_for_the_text():
    assert "no parameter 'id'" in parse("Action: search(id=1042)", TOOLS).repair
