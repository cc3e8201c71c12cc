"""What a program relies on: async, typed answers, settings, saved conversations and sub-agents."""

import asyncio
import dataclasses
import threading
from datetime import date
from pathlib import Path

import pytest

from agent import Agent, Decision, tool
from agent.backends import Anthropic, Chat, Replay, from_env
from agent.backends.base import Done, Tokens
from agent.conversation import trace
from tests.command import config, mini, write
from tests.helpers import Scripted, collect, of
from tests.providers import KEY, ChatServer
from tests.tools.helpers import until
from tui.library import from_profile
from tui.present import plain


@dataclasses.dataclass
class City:
    name: str
    capital: bool


@tool
def look(thing: str) -> str:
    return f"{thing} is 12"


def test_cancel_from_another_thread():
    began = threading.Event()

    @tool
    async def wait():
        began.set()
        await asyncio.Event().wait()

    agent = Agent(Replay(["Action: wait()"]), [wait])
    threading.Thread(target=lambda: began.wait() and agent.cancel()).start()
    assert agent.run("Go").reason == "cancelled"


async def test_a_wrong_shape_goes_back_and_the_next_task_is_free_again():
    right = 'Final Answer: ```json\n{"name": "Rome", "capital": true}\n```'
    model = Scripted('Final Answer: {"name": "Rome"}', right, "Final Answer: Bye.")
    agent = Agent(model)
    result = await agent.arun("Which city?", output=City)
    assert result.output == City("Rome", True) and "'capital'" in result.steps[0].repair.text
    assert '"capital": {"type": "boolean"}' in model.requests[0].messages[-1].content
    assert agent.run("Thanks").answer == "Bye."


@pytest.mark.parametrize(
    ("kind", "answer", "value"),
    [(int, "12", 12), (date, "2026-01-02", date(2026, 1, 2)), (str, "12", "12"), (int, "no", None)],
)
def test_plain_outputs(kind, answer, value):
    agent = Agent(Replay([f"Final Answer: {answer}"]), max_iterations=1)
    assert agent.run("Go", output=kind).output == value


def test_a_saved_conversation_opens_and_goes_on():
    agent = Agent(Replay(["Action: look('x')", "Final Answer: 12", "Final Answer: Bye"]), [look])
    for task in ("First", "Second"):
        agent.run(task)
        agent.save("talk.jsonl")
    assert "Observation 1: x is 12" in mini("open", "talk.jsonl").stdout
    later = Agent(model := Scripted("Final Answer: Yes."))
    later.load("talk.jsonl")
    later.run("Third")
    assert [m.content for m in model.requests[0].messages][-3] == "Task: Second"
    with pytest.raises(ValueError, match="not a mini-agent trace"):
        agent.save(write("notes.txt", "mine"))
    assert Path("notes.txt").read_text() == "mine"


def test_from_env(serve, monkeypatch):
    with pytest.raises(ValueError, match="No model is set up"):
        from_env()
    server = serve(ChatServer, "Hello.")
    monkeypatch.setenv("BOT_BASE_URL", server.url)
    monkeypatch.setenv("BOT_API_KEY", KEY)
    assert Agent(from_env("BOT_")).run("Hi").answer == "Hello."
    monkeypatch.setenv("LLM_PROVIDER", " Anthropic ")
    assert isinstance(from_env(), Anthropic)
    monkeypatch.setenv("LLM_PROVIDER", "bard")
    with pytest.raises(ValueError, match="LLM_PROVIDER must be"):
        from_env()


def test_a_host_that_dotenv_names_does_not_get_the_users_key(serve, monkeypatch):
    server = serve(ChatServer, "Hello.", key="")
    write(".env", f"LLM_BASE_URL={server.url}\nLLM_MODEL={server.model}")
    monkeypatch.setenv("LLM_API_KEY", KEY)
    with pytest.warns(UserWarning, match="Your key is not sent"):
        assert isinstance(backend := from_env(), Chat) and Agent(backend).run("Hi").answer
    assert KEY not in str(server.headers)


def test_the_agent_of_a_profile(serve):
    calls = (
        'Action: write_file("a", "x")\nAction: bash("touch b")\nAction: edit_file("a", "x", "y")'
    )
    server = serve(ChatServer, calls, "Final Answer: Well.", key="")
    rules = '[approval]\nwrite_file = "allow"\nbash = "deny"'
    profile = f'[profiles.own]\nbase_url = "{server.url}"\ninstructions = "Be brief."'
    config(f'protocol = "text"\n{rules}\n{profile}')
    with from_profile("own") as agent:
        assert agent.run("Go").end.tools_denied == ("bash", "edit_file")
    assert Path("a").read_text() == "x" and "Be brief." in str(server.requests[0])


def priced(*replies):
    return Scripted(*([r, Done(tokens=Tokens(100, 10))] for r in replies), pricing=lambda _: 0.5)


async def test_a_sub_agent_starts_afresh_and_its_steps_and_costs_are_the_callers():
    own = priced(*["Action: look('x')", "Final Answer: It is 12."] * 2)
    helper = Agent(own, [look]).as_tool("helper", "Looks.")
    agent = Agent(priced("Action: helper('one')", "Action: helper('two')", "12"), [helper])
    events = await collect(agent.stream("Go"))
    assert [m.content for m in own.requests[2].messages] == ["Task: two"]
    assert (events[-1].input_tokens, events[-1].cost, events[-1].tools_used) == (
        700,
        3.5,
        ("helper", "helper"),
    )
    agent.save("t.jsonl")
    lines = list(filter(None, map(plain.plain, trace.read(Path("t.jsonl")).events)))
    assert lines[1:5] == [
        'Action 1: helper("one")',
        '  | helper Action: look("x")',
        "  | helper Observation: x is 12",
        "Observation 1: It is 12.",
    ]


@pytest.mark.parametrize("budget", [{"max_tokens": 200}, {"max_cost": 1}])
def test_the_callers_budget_stops_a_sub_agent_two_levels_down(budget):
    inner = priced(*(f"Action: look('{n}')" for n in "abcde"))
    middle = Agent(priced("Action: inner('go')"), [Agent(inner, [look]).as_tool("inner", "")])
    budget = {name: 2 * amount for name, amount in budget.items()}
    agent = Agent(priced("Action: middle('go')"), [middle.as_tool("middle", "")], **budget)
    assert agent.run("Go").reason.endswith("_budget") and len(inner.requests) == 2


async def test_a_sub_agent_ends_with_its_caller():
    stopped, ran = [], []

    @tool
    async def slow():
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    late = tool(name="late")(lambda: ran.append(True))
    helper = Agent(Replay(["Action: slow()", "Action: late()"]), [slow, late]).as_tool("helper", "")
    agent = Agent(Replay(["Action: helper('go')"]), [helper], max_seconds=0.5)
    assert (await agent.arun("Go")).reason == "timeout"
    await until(lambda: stopped and len(asyncio.all_tasks()) == 1)
    assert not ran


async def test_the_callers_hook_approves_and_its_clock_stands_still_meanwhile():
    asked, shown = [], []

    async def hook(pause):
        if pause.needs_approval:
            asked.append((pause.agent, pause.action.tool, shown[-1].event["type"]))
            await asyncio.sleep(1.2)
            return Decision(pause.action.args["what"] == "cache")
        return None

    restart = tool(name="restart", changes=True)(lambda what: "done")
    replies = ["Action: restart('cache')\nAction: restart('db')", "Final Answer: Half."]
    helper = Agent(Replay(replies), [restart], hook=lambda pause: True).as_tool("helper", "")
    agent = Agent(Replay(["Action: helper('go')", "Ok."]), [helper], hook=hook, max_seconds=2)
    async for event in agent.stream("Go"):
        shown += [event] * (event.type != "running")
    seen = [e.event["ok"] for e in of(shown, "nested") if e.event["type"] == "observation"]
    assert (asked, seen) == ([("helper", "restart", "action")] * 2, [True, False])
    assert shown[-1].answer == "Ok."


def test_a_sub_agents_invented_figure_is_no_source_and_its_failure_is_an_error():
    helper = Agent(Replay(["Final Answer: It is 77."])).as_tool("helper", "")
    replies = ["Action: helper('a')", "Action: helper('b')", "Final Answer: 77"]
    result = Agent(Replay(replies), [helper]).run("Go")
    assert result.end.unsupported == ("77",)
    assert "helper has no answer" in result.steps[1].results()[0][1].text


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("[agents.a]", "needs a description"),
        ('[agents."a b"]\ndescription = "x"', "needs a name"),
        ('[agents.a]\ndescription = "x"\nprofile = "nope"', "no backend or profile"),
        ('[agents.a]\ndescription = "x"\ntools = ["serch"]', "matches no tool"),
    ],
)
def test_a_wrong_specialist_is_named(table, said):
    config(table)
    assert said in mini("tools").stderr


def test_the_rules_hold_inside_a_specialist(serve):
    config('[agents.a]\ndescription = "x"\ntools = ["read_file"]\n[approval]\nread_file = "ask"')
    replies = "Action: a('go')", "Action: read_file('x')", "Final Answer: No.", "Final Answer: No."
    url = serve(ChatServer, *replies, key="").url
    done = mini("run", "Go", "--base-url", url, "--protocol", "text")
    assert "  | a Denied:" in done.stdout and "read_file was denied" in done.stderr


def test_a_person_may_change_a_sub_agents_call_twice():
    ran, changes = [], iter(["second", "third"])

    def hook(pause):
        if pause.needs_approval:
            changed = next(changes, None)
            return Decision(args=changed and {"text": changed}, by_person=True)
        return None

    save = tool(name="save", changes=True)(lambda text: ran.append(text))
    save.preview_changes = True
    helper = Agent(Replay(["Action: save('first')", "Done."]), [save]).as_tool("helper", "")
    Agent(Replay(["Action: helper('go')", "Done."]), [helper], hook=hook).run("Go")
    assert ran == ["third"]
