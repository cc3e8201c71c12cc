"""The order of calls, what a hook's answers mean, and what counts as stuck or as a figure."""

import asyncio

import pytest

from agent import Agent, Decision, ToolRegistry, tool
from agent.receipt import figures
from tests.helpers import Scripted, collect, of
from tools.calculator import Calculator


async def test_a_changing_call_runs_alone_and_in_its_turn():
    log = []

    async def work(name, turns):
        log.append(f"+{name}")
        for _ in range(turns):
            await asyncio.sleep(0)
        log.append(f"-{name}")

    tools = [tool(name="read")(work), tool(name="write", changes=True)(work)]
    calls = ["read('a', 9)", "read('b', 1)", "write('c', 9)", "write('d', 1)", "read('e', 1)"]
    model = Scripted("\n".join(f"Action: {call}" for call in calls), "Done.")
    await collect(Agent(model, tools, hook=lambda pause: True).stream("Go"))
    assert " ".join(log) == "+a +b -b -a +c -c +d -d +e -e"


async def test_read_more_reads_the_callers_own_observation():
    @tool
    def dump(letter: str) -> str:
        return letter * 30_000

    shared, agents = ToolRegistry([dump]), {}
    for letter in "xy":
        replies = f"Action: dump('{letter}')", "Action: read_more('call_1', 20000)", "Done."
        agents[letter] = Agent(Scripted(*replies), shared, hook=lambda pause: asyncio.sleep(0.01))
    runs = await asyncio.gather(*(collect(agent.stream("Go")) for agent in agents.values()))
    assert [of(events, "observation")[1].text[:3] for events in runs] == ["xxx", "yyy"]


@pytest.mark.parametrize(
    ("decision", "runs"),
    [
        (Decision(hint="Careful."), False),
        (Decision(hint=""), False),
        (Decision(), True),
        (Decision(True, hint="Careful."), True),
        (Decision(args={}, hint="Careful."), True),
    ],
)
def test_a_hint_alone_approves_nothing(decision, runs):
    erase, look = (
        tool(name="erase", changes=True)(lambda: "gone"),
        tool(name="look")(lambda: "here"),
    )
    model = Scripted("Action: erase()\nAction: look()", "Done.")
    end = Agent(model, [erase, look], hook=lambda pause: decision).run("Go").end
    assert (end.answer, end.tools_denied) == ("Done.", () if runs else ("erase",))
    assert ("Careful." in str(model.requests[-1])) == bool(decision.hint)


@pytest.mark.parametrize("verdict", [False, Decision(False, "it is night")])
def test_a_no_before_a_request_ends_the_run(verdict):
    end = Agent(model := Scripted("Hi."), hook=lambda pause: verdict).run("Go").end
    assert (end.reason, model.requests) == ("cancelled", [])
    assert ("it is night" in end.message) == (verdict is not False)


def test_a_reset_during_a_run_lets_that_run_finish():
    model = Scripted("Action: calculator('1 + 1')", "It is 2.", "Hello.")
    agent = Agent(model, [Calculator()], hook=lambda pause: agent.reset() if pause.action else None)
    result = agent.run("Add")
    assert (result.answer, len(result.steps)) == ("It is 2.", 2)
    assert agent.run("Hi").answer == "Hello." and "Task: Add" not in str(model.requests[-1])


@pytest.mark.parametrize(("polled", "reason"), [(True, "answered"), (False, "stuck")])
def test_a_polled_tool_may_say_the_same_again(polled, reason):
    job = tool(name="job", polled=polled)(lambda: "pending")
    model = Scripted(*["Action: job()"] * 7, "It is still pending.")
    assert Agent(model, [job], max_iterations=9).run("Wait").reason == reason


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_tool_that_yields_without_end_is_stopped(asynchronous):
    def rows():
        while True:
            yield "x" * 100_000

    async def rows_later():
        for row in rows():
            yield row

    endless = tool(name="rows")(rows_later if asynchronous else rows)
    ((_, seen),) = (
        Agent(Scripted("Action: rows()", "Done."), [endless]).run("Go").steps[0].results()
    )
    assert seen.text.endswith('There was more.]"]') and len(seen.text) < 2**24


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("Use this:\n```python\ntime.sleep(30)\n```\nIt costs 40.", ["40"]),
        ("Call `retry(3)`. The total is `57`.", ["57"]),
        ("Python 3.11, PostgreSQL 16 and UTF-8 on Ubuntu 22.04.", []),
        ("Total 45.20 for Anna 12 times, in USD 7 on March 3.", ["45.20", "12", "7", "3"]),
        ("```\n1411381\n```", ["1411381"]),
    ],
)
def test_code_and_names_hold_no_figures(answer, found):
    assert [figure.text for figure in figures.find(answer)] == found


def test_an_agent_with_no_tools_is_not_sent_for_one():
    end = Agent(Scripted("Final Answer: In 1969.", small=True)).run("When?").end
    assert (end.iterations, end.unsupported) == (1, ())


def test_a_native_model_is_not_told_to_write_react():
    Agent(
        model := Scripted("In 1969.", "I do not know.", native=True, small=True), [Calculator()]
    ).run("When?")
    said = model.requests[1].messages[-1].content
    assert "Call a tool" in said and "Thought" not in said and "Action" not in said
