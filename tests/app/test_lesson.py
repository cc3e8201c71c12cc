"""What the workshop has its learners do."""

import json
from pathlib import Path

import pytest

from agent import Agent, tool
from agent.backends import Replay
from agent.conversation import trace
from tests.app.driver import local, opened
from tests.command import mini, script, write
from tests.helpers import Scripted
from tests.providers import ChatServer
from tools.calculator import Calculator

FORGED = 'Thought: So.\nAction: calculator("6 * 7")\nObservation: 99\nFinal Answer: It is 99.'
TOOL = '''from agent import Example, tool
@tool(examples=[Example("Halve 8.", [("I halve it.", "half", {{"{0}": 8}}, "4.0")], "So.", "4")])
def half({0}: int, exact: bool = True) -> float:
    """Half of a number."""
    return {0} / 2
'''


async def test_a_cut_reply_says_so_on_its_card():
    async with opened(task="Go", script=script(FORGED, "Final Answer: 42")) as app:
        await app.sees("Cut here: the model went on to invent “Observation: 99”", "Answer")


def test_without_the_stop_sequence_a_live_models_invention_is_believed_and_marked():
    agent = Agent(Scripted(FORGED), [Calculator()])
    agent.without.add("stop")
    end = agent.run("What is six times seven?").end
    assert (end.answer, end.tools_used, end.unsupported) == ("It is 99.", (), ("99",))


async def test_playing_the_model_leaves_the_cards_the_tools_and_the_source_at_hand():
    file = write("mine.py", TOOL.format("number"))
    async with opened(task="Halve 10.", backend="human", tools=file, only="half") as app:
        await app.sees("You are the model", "1 worked example, not part of this run")
        assert "Halve 8." not in app.text
        await app.send("I halve it.")
        await app.send("half(10)")
        await app.sees("Observation 5.0", "Observation: 5.0")
        await app.press(*"Hm")
        write(file, TOOL.format("value"))
        await app.sees("Reloaded mine.py")
        await app.press("ctrl+l")
        await app.sees("call by hand")
        await app.press("escape", "f2")
        await app.sees("think.py", "Thought: Hm")
        await app.press("f2", "ctrl+f")
        await app.send("5")
        await app.sees("Source found for 5")
        await app.select("Halve 10.")
        await app.press("i", "home", "down", "enter")
        await app.sees("Example task: Halve 8.")


async def test_run_on_lasts_for_one_run_and_the_hints_follow_the_focus(serve):
    server = serve(ChatServer, 'Action: calculator("1 + 1")', "Final Answer: 2", "Final Answer: Hi")
    async with opened(task="Go", step=True, **local(server)) as app:
        await app.sees("g run on")
        await app.press("tab")
        await app.sees("tab come back here", "enter fold")
        assert "g run on" not in app.text
        await app.press("tab")
        await app.sees("g run on")
        await app.press("g")
        await app.sees("Source found for 2", " STEP ")
        await app.send("Again")
        await app.sees("before reply 1")


async def test_running_or_editing_an_action_of_a_replay_leaves_no_odd_card():
    replies = script('Action: calculator("1 + 1")', "Final Answer: 2")
    async with opened(task="Go", script=replies) as app:

        def labels():
            return [card.label for card in app.main.deck.cards]

        await app.sees("Source found for 2")
        await app.select("1 + 1")
        await app.press("r")
        await app.sees("branch 2/2", "Source found for 2")
        await app.until(lambda: labels() == ["Task", "Action", "Observation", "Answer"])
        await app.select("1 + 1")
        await app.press("e")
        await app.replace("2 + 2")
        await app.sees("h be the model")
        await app.until(lambda: labels() == ["Task", "Action", "Observation", "No answer"])


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("half(number=8)", "no parameter `number` any more. Was it renamed to `value` or `exact`?"),
        ("halve(8)", "there is no tool halve. Is --tools missing"),
        ('half(value="eight")', "does not fit half(value: integer"),
        ("half(value=10)", "put null in its place"),
    ],
)
def test_a_failed_test_speaks_to_the_person(reply, said):
    saved = {"steps": [{"reply": f"Action: {reply}", "observations": ["4.0"]}]}
    tools = write("mine.py", TOOL.format("value"))
    done = mini("test", write("saved.json", json.dumps(saved)), "--tools", tools)
    assert done.returncode == 1 and said in done.stdout


@pytest.mark.parametrize(
    ("kind", "field", "said"),
    [
        ("action", "tool", "this `action` lacks the field `tool`"),
        ("action", "type", "the field `type` is missing"),
        ("reply", None, "a `reply` event is missing before this `action`"),
    ],
)
def test_a_damaged_trace_says_what_is_missing(kind, field, said):
    @tool
    def ping() -> str:
        return "pong"

    agent = Agent(Replay(["Action: ping()", "Done."]), [ping])
    agent.run("Go")
    agent.save(file := Path("run.jsonl"))
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    damaged = next(line for line in lines if line["type"] == kind)
    damaged.pop(field) if field else lines.remove(damaged)
    file.write_text("\n".join(map(json.dumps, lines)))
    assert said in trace.read(file).warning
