import json
from itertools import groupby
from pathlib import Path

import pytest

from agent.conversation import trace
from tests.app.driver import local, opened
from tests.command import mini, script, write
from tests.providers import ChatServer
from tui.session.conversations import traces
from tui.testing import assert_replay

GOOD = '''from agent import tool

@tool
def mean(numbers: list[float]) -> float:
    """The mean of some numbers."""
    return sum(numbers) / len(numbers)
'''
BUGGY = GOOD.replace("len(numbers)", "len(number)")
SUMS = (
    "Thought: Add.\nAction: calculator('1 + 1')",
    "Thought: Again.\nAction: calculator('2 + 2')",
)


def observations(app):
    return [(e.text, e.edited) for e in app.controller.branch.events if e.type == "observation"]


async def test_break_inspect_fix_rerun_save_and_test():
    async with opened(tools=write("tools.py", BUGGY)) as app:
        await app.press("f4")
        await app.send("failure")
        await app.sees("BREAK")
        await app.send("Mean of 2, 4 and 9?")
        await app.sees("h be the model")
        await app.press("h")
        await app.sees("You are the model", "Task: Mean of 2, 4 and 9?", "Think, press enter")
        await app.send("I use the tool.")
        await app.press(*"me", "tab")
        await app.sees("Action: mean(numbers=)")
        await app.send("[2, 4, 9]")
        await app.sees("step 1 failed", "NameError")
        await app.press("tab", "i")
        await app.sees("Traceback", "line 6", "len(number)")
        await app.press("escape")
        write("tools.py", "def oops(:")
        await app.sees("tools.py, line 1: SyntaxError", "The old tools stay")
        assert "mean" in app.controller.agent.tools
        write("tools.py", GOOD)
        await app.sees("Reloaded tools.py: changed mean")
        await app.press("r")
        await app.sees("You are the model", "Observation: 5.0")
        await app.press("ctrl+f")
        await app.send("The mean is 5.")
        await app.sees("The mean is 5.", "branch 2/2", "Source found for 5")
        await app.press("ctrl+s")
        await app.sees("replays/mean-of-2-4-and.json")
        await app.press("enter")
        await app.sees("mini-agent test")
    assert mini("test", "replays", "--tools", "tools.py").returncode == 0
    assert_replay("replays/mean-of-2-4-and.json", ["tools.py"])
    assert (
        "The mean is 5."
        in mini("demo", "replays/mean-of-2-4-and.json", "--tools", "tools.py").stdout
    )
    write("tools.py", BUGGY)
    failed = mini("test", "replays", "--tools", "tools.py")
    assert (failed.returncode, "-5.0" in failed.stdout) == (1, True)
    with pytest.raises(AssertionError, match=r"\+Error: NameError"):
        assert_replay("replays/mean-of-2-4-and.json", ["tools.py"])


async def test_stepping_with_a_hint_new_arguments_and_a_supplied_observation(serve):
    server = serve(ChatServer, *SUMS, "Final Answer: over")
    async with opened(task="Go", step=True, **local(server)) as app:
        await app.sees("before reply 1")
        await app.press("h")
        await app.send("Be careful")
        await app.sees("hint added")
        assert not server.requests
        await app.press("enter")
        await app.sees("before calculator runs")
        await app.press("e")
        await app.replace("5 * 5")
        await app.sees("before reply 2")
        await app.press("enter")
        await app.sees("before calculator runs")
        await app.press("o")
        await app.send("five")
        await app.sees("before reply 3")
        await app.press("g")
        await app.sees("over")
        assert observations(app) == [("25", False), ("five", True)]
    assert all(text in json.dumps(server.requests[-1]) for text in ("Be careful", "5 * 5", "five"))


@pytest.mark.parametrize(
    ("point", "title"), [("2", "Breakpoint on step 2"), ("calculator", "Breakpoint on calculator")]
)
async def test_breakpoints_and_the_loops_source(point, title):
    async with opened(task="Go", script=script(*SUMS), breakpoints=point) as app:
        await app.press("f2")
        await app.sees(title, "async def react" if point == "2" else "async def act")
        assert len(observations(app)) == (point == "2")


async def test_the_inspector_shows_the_request_as_sent_and_what_was_cut(serve):
    server = serve(
        ChatServer,
        SUMS[0],
        "Action: calculator('2 + 2')\nFinal Answer: guessed",
        "Final Answer: over",
    )
    async with opened(task="Go", **local(server)) as app:
        await app.sees("over")
        await app.select("2 + 2")
        await app.press("i")
        await app.sees("Step 2", '["\\nObservation:"]')
        *shown, _ = app.app.screen.panel.cards
        # The backend joins the date and the task, as chat templates want roles to alternate.
        joined = [
            (role, "\n\n".join(card.text for card in cards))
            for role, cards in groupby(shown, lambda card: card.label)
        ]
        assert joined == [(m["role"], m["content"]) for m in server.requests[1]["messages"]]
        assert [c.aside for c in shown[-3:]] == ["", "new", "new"]
        await app.press("2")
        await app.sees("Cut", "Final Answer: guessed", '{"expression": "2 + 2"}', "tokens in")
        await app.press("left")
        await app.sees("Step 1", "Thought: Add.")


@pytest.mark.parametrize(
    ("card", "text", "seen"),
    [
        ("Again.", "Stop here.", []),
        ("2 + 2", "3 + 3", [("6", False)]),
        ("4", "forty", [("forty", True)]),
    ],
)
async def test_a_fork_runs_on_from_an_edit_and_the_original_stays(serve, card, text, seen):
    server = serve(ChatServer, *SUMS, "Final Answer: first", "Final Answer: second")
    async with opened(task="Go", **local(server)) as app:
        await app.sees("first")
        original = list(app.controller.branch.events)
        await app.select(card)
        await app.press("e")
        await app.replace(text)
        await app.sees("second", "edited by a person")
        assert observations(app) == [("2", False), *seen]
        assert len(server.requests) == 4 and text in json.dumps(server.requests[-1])
        await app.press("d")
        await app.sees("first difference", "original", "3 steps")
        await app.press("escape", "[")
        await app.sees("branch 1/2", "first")
        assert app.controller.branch.events == original
    assert sorted(trace.read(item.path).events[-1].answer for item in traces.listed()) == [
        "first",
        "second",
    ]


async def test_editing_one_of_several_actions_runs_only_that_one():
    replies = script(
        "Action: bash('echo a >> log')\nAction: bash('echo b >> log2')", "Final Answer: over"
    )
    async with opened(task="Go", script=replies, yes=True) as app:
        await app.sees("over")
        await app.select("echo b")
        await app.press("e")
        await app.replace("echo c >> log2")
        await app.sees("It will delete: log2.")
        await app.press("y")
        await app.sees("leaves the replay's script", "h be the model")
    assert (Path("log").read_text(), Path("log2").read_text()) == ("a\n", "c\n")


async def test_a_demo_forks_to_another_backend(serve, monkeypatch):
    server = serve(ChatServer, "Final Answer: my own words", "Final Answer: a follow-up", key=None)
    monkeypatch.setenv("MINI_AGENT_DISCOVER", server.url)
    async with opened(protocol="text") as app:
        await app.press("enter")
        await app.sees("The capital is Rome")
        await app.select("Now the division")
        await app.press("b")
        await app.sees("small")
        await app.send("small")
        await app.sees("my own words")
        await app.press("tab")
        await app.send("And now?")
        await app.sees("my own words", "a follow-up")
    assert server.requests[0]["messages"][-1]["content"].startswith("Observation: Rome")
    assert ["read_file" in str(request) for request in server.requests] == [False, True]


async def test_a_trace_is_found_opened_and_carried_on(serve):
    mini("demo", "runaway")
    mini("demo", "capital")
    path = traces.listed()[1].path
    before = path.read_bytes()
    server = serve(ChatServer, "Final Answer: carried on")
    async with opened(**local(server)) as app:
        await app.press("ctrl+r")
        await app.sees("Keep doubling", "Find the capital")
        await app.send("doubling")
        await app.sees("Opened", "16384")
        assert not server.requests
        await app.press("ctrl+g")
        await app.sees("carried on", "done in 5 step")
        assert app.controller.history.run.max_iterations == 54
    assert path.read_bytes().startswith(before) and traces.find("last") == path
    assert "16384" in json.dumps(server.requests[0])
