"""`mini-agent watch`, with real programs on the real SDK."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from agent import Agent, Decision
from agent.backends.base import Message, Request
from agent.conversation import trace
from agent.conversation.history import History
from agent.events import Action, Reply, RunStart
from agent.react.parsing.loose import parse_loosely
from tests.app.driver import opened
from tests.command import events_of, mini, script, write
from tests.helpers import Scripted, collect
from tests.providers import KEY, AnthropicServer, ChatServer, Raw, Say
from tui.app import running
from tui.learn.exercises import EXERCISES, FILES
from tui.present.inspection import Requests
from tui.watch.endpoint import Exchange
from tui.watch.program import GATHER, Printed, Program
from tui.watch.relay import Ended, Relay
from tui.watch.transcript import Transcript

MULTIPLY = '''
def multiply(a: int, b: int) -> int:
    """Multiply two numbers.

    Args:
        a: one
        b: the other
    """
    return a * b
'''


def watched(code, *flags, args=(), **options):
    command = [sys.executable, write("program.py", code), *args]
    return mini("watch", "--format", "jsonl", *flags, "--", *command, **options)


def on(server, backend="local"):
    flags = ["--backend", backend, "--base-url", server.url, "--model", server.model]
    return flags, {"LLM_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}


def story(done):
    said = {"run_start": "task", "action": "args", "observation": "text", "run_end": "answer"}
    return [event[said[event["type"]]] for event in events_of(done) if event["type"] in said]


def test_a_learners_loop_with_its_stop_sequence_and_its_trace():
    write("toolbox.py", FILES["toolbox.py"])
    forged = 'Thought: So.\nAction: calculator("12 * 34")\nObservation: 99\nFinal Answer: 99'
    replies = script(forged, 'Action: calculator("1 / 0")', "Final Answer: 408")
    flags = "--script", replies, "--trace", "t.jsonl"
    done = watched(EXERCISES[-1].solution, *flags, args=["--what", "is it?"])
    calls = {"input": "12 * 34"}, "408", {"input": "1 / 0"}, "Error: division by zero"
    assert (done.returncode, story(done)) == (0, ["--what is it?", *calls, "408"])
    assert [seen["ok"] for seen in events_of(done, "observation")] == [True, False]
    (end,) = events_of(done, "run_end")
    assert end["receipt"] == 'Failed: calculator("1 / 0") · Source found for 408'
    assert "invent “Observation: 99”" in done.stderr and "408" in done.stderr.splitlines()
    last = Requests(trace.read(Path("t.jsonl")).events).request()
    assert "- calculator:" in last.system and len(last.messages) == 5


@pytest.mark.parametrize(
    ("provider", "backend"), [(ChatServer, "local"), (AnthropicServer, "anthropic")]
)
def test_pydantic_ai_on_both_apis_whole_and_streamed(serve, provider, backend):
    call = Say("I multiply.", [("multiply", {"a": 12, "b": 34})])
    flags, keys = on(server := serve(provider, *[call, "It is 408."] * 4), backend)
    code = f"""from pydantic_ai import Agent
{MULTIPLY}
for model in ("openai-chat:any", "openai-responses:any"):
    agent = Agent(model, tools=[multiply], instructions="Be brief.")
    assert agent.run_sync("12 * 34?").output == "It is 408."

    async def drop(context, events):
        async for event in events: ...

    assert agent.run_sync("12 * 34?", event_stream_handler=drop).output == "It is 408."
"""
    done = watched(code, *flags, **keys)
    assert done.returncode == 0, done.stderr
    assert story(done) == ["12 * 34?", {"a": 12, "b": 34}, "408", "It is 408."] * 4
    assert not server.rejections and "Be brief." in json.dumps(server.requests[-1])


def test_smolagents_with_calls_and_with_code(serve):
    server = serve(
        ChatServer,
        Say(calls=[("multiply", {"a": 12, "b": 34})]),
        Say(calls=[("final_answer", {"answer": "408"})]),
        "Thought: In code.\n<code>\nprint(multiply(2, 4))\n</code>",
        "Thought: Done.\n<code>\nfinal_answer(8)\n</code>",
    )
    code = f"""from smolagents import *
@tool{MULTIPLY}
options = dict(tools=[multiply], model=OpenAIServerModel("any"), verbosity_level=-1)
assert ToolCallingAgent(**options).run("12 * 34?") == "408"
assert CodeAgent(**options).run("2 * 4?") == 8
"""
    flags, keys = on(server)
    done = watched(code, *flags, **keys)
    told = story(done)
    assert (done.returncode, told[:4]) == (0, ["12 * 34?", {"a": 12, "b": 34}, "408", "408"])
    assert told[4:6] == ["2 * 4?", {"code": "print(multiply(2, 4))"}] and "8" in told[6]
    assert told[-1] == "final_answer(8)"


def test_the_token_guards_it_and_keys_failures_and_bad_requests_reach_the_program_rightly(serve):
    flags, keys = on(serve(ChatServer, Raw(400, {"error": {"message": "Out of luck."}})))
    code = f"""import os, openai
assert not [value for value in os.environ.values() if {KEY[3:]!r} in value]
print(os.environ["OPENAI_API_KEY"])
hello = [{{"role": "user", "content": "Hi"}}]
for key, messages in [("guessed", hello), (None, []), (None, [{{"role": "x"}}]), (None, hello)]:
    try:
        openai.OpenAI(api_key=key).chat.completions.create(model="m", messages=messages, n=2)
    except openai.APIStatusError as error:
        print(error.status_code, error.body["message"])
exit(7)"""
    done = watched(code, *flags, **keys)
    said = ["[key hidden]", "401 Wrong API key", "400 The request needs", "role must be"]
    said += ["Not passed on to the model: n.", "Out of luck"]
    assert [text for text in said if text not in done.stderr] == []
    assert done.returncode == 7 and "status 7" in events_of(done, "run_end")[0]["message"]


def test_each_conversation_is_a_run_and_one_whose_answer_is_refused_goes_on():
    code = """import openai
def ask(*texts):
    messages = [{"role": r, "content": t} for r, t in zip(["user", "assistant"] * 2, texts)]
    return openai.OpenAI().chat.completions.create(model="m", messages=messages)
ask("One")
ask("Two")
ask("Two", "Final Answer: 2", "Observation: say it in words")
try:
    ask([{"type": "input_audio", "input_audio": {}}])
except openai.BadRequestError as error:
    print(error)"""
    replies = script("Action: f(1)", "Final Answer: 2", "Final Answer: Two.")
    done = watched(code, "--script", replies)
    starts, ends = events_of(done, "run_start"), events_of(done, "run_end")
    assert [(start["task"], bool(start.get("resumed"))) for start in starts] == [
        *(("One", False), ("Two", False), ("Two", True))
    ]
    assert [end.get("answer") for end in ends] == [None, "2", "Two."]
    assert "another conversation" in ends[0]["message"]
    assert "did not send a result" in events_of(done, "observation")[0]["text"]
    assert "must be text or an image" in done.stdout + done.stderr


async def test_a_persons_hint_goes_to_the_model_with_the_programs_request():
    model, inbox = Scripted("Final Answer: 2"), asyncio.Queue()
    agent = Agent(model, hook=lambda pause: Decision(hint="Be brief."))
    exchange = Exchange(Request("", (Message("user", "Q"),)), ())
    for news in (exchange, Ended(None)):
        inbox.put_nowait(news)
    events = await collect(Relay(agent, 5).events(inbox.get))
    assert [message.content for message in model.requests[0].messages] == ["Q", "Be brief."]
    assert (events[-1].answer, exchange.reply.result().text) == ("2", "Final Answer: 2")


def test_a_budget_ends_a_program_and_a_script_can_answer_native_calls():
    code = """import openai
client, messages = openai.OpenAI(), [{"role": "user", "content": "Go"}]
tool = {"name": "tick", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}
while True:
    tools = [{"type": "function", "function": tool}]
    reply = client.chat.completions.create(model="m", messages=messages, tools=tools)
    said = reply.choices[0].message
    messages += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "tock"}]
"""
    done = watched(code, "--script", script(*["Action: tick(1)"] * 9), "--max-iterations", "2")
    assert (done.returncode, story(done)) == (3, ["Go", *[{"n": 1}, "tock"] * 2, None])


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ([], 2, "takes COMMAND"),
        (["my_agent.py"], 2, "no command 'my_agent.py'"),
        ([sys.executable, "-c", ""], 0, "asked no model"),
    ],
)
def test_a_wrong_start_says_why(command, status, said):
    done = mini("watch", "--script", script("Hi"), "--", *command)
    assert done.returncode == status and said in done.stderr


async def test_in_the_app_it_steps_is_inspected_and_is_typed_to():
    write("toolbox.py", FILES["toolbox.py"])
    note = Path(write("notes/a.txt", "x"))
    command = [sys.executable, write("mine.py", EXERCISES[-1].solution), "Tidy up."]
    replies = script('Action: delete_note("a")', "Final Answer: Tidied.")
    async with opened(script=replies, step=True) as app:
        await running.watch(app.main, Program(command, 9, own_stdin=False))
        await app.sees("Tidy up.", "before reply 1")
        await app.press("enter")
        await app.sees("Allow delete_note('a')?", "Type to the program")
        await app.send("y")
        await app.sees("Deleted a.", "before reply 2")
        await app.press("enter")
        await app.sees("Tidied.", "^g run again")
        await app.select("delete_note")
        await app.press("e")
        await app.sees("the program's own")
        await app.press("i")
        await app.sees("You complete tasks", '["Observation:"]')
    assert not note.exists()


async def test_a_person_answers_in_the_programs_form_and_a_typed_task_runs_no_other_agent():
    write("toolbox.py", FILES["toolbox.py"])
    command = [sys.executable, write("mine.py", EXERCISES[-1].solution), "Read it."]
    write("notes/a.txt", "The heron.")
    async with opened(backend="human") as app:
        await running.watch(app.main, Program(command, 9, own_stdin=False))
        await app.sees("You are the model")
        await app.press("enter", "r", "tab", "a")
        await app.sees('Action: read_note("a")')
        await app.press("enter")
        await app.sees("Observation: The heron.")
        await app.press("ctrl+f", "enter")
        await app.sees("^g run again")
        await app.send("Another task")
        await app.sees("Your program has ended")
        assert app.main.input.text == "Another task" and app.controller.conversation.program


def test_the_error_card_names_the_programs_exception():
    code = """import openai
openai.OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
print("x" * 300_000)
try:
    {}["first"]
except KeyError:
    int("second")"""
    (end,) = events_of(watched(code, "--script", script("Action: f(1)")), "run_end")
    assert end["message"].endswith(
        "1.\nValueError: invalid literal for int() with base 10: 'second'"
    )


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("Action: Search[Rome, Italy]", [("Search", {"input": "Rome, Italy"})]),
        ("Action: weather\nAction Input: New York", [("weather", {"input": "New York"})]),
        ('Action: add\nAction Input: {"a": 1, "b": 2}', [("add", {"a": 1, "b": 2})]),
        ('**Action:** send("Ann", 3)', [("send", {"input": "Ann", "input2": 3})]),
        ("Action: a(x=1)\nAction: b()", [("a", {"x": 1}), ("b", {})]),
        ('Action:\n{"name": "f", "arguments": {"q": "x"}}', [("f", {"q": "x"})]),
        ("Action: calculate: 4 * 7\nPAUSE", [("calculate", {"input": "4 * 7\nPAUSE"})]),
        ("Action: None\nFinal Answer: 4", []),
        ("Action: Finish[4]", []),
    ],
)
def test_a_reply_is_read_without_knowing_its_tools(text, calls):
    reply = parse_loosely(text)
    assert [(call.tool, call.args) for call in reply.calls] == calls and not reply.repair


@pytest.mark.parametrize(
    "then",
    [
        [("user", "Q"), ("assistant", "Action: f(1)"), ("user", "Observation: 7")],
        [("user", "Q"), ("assistant", "Action: f(1)"), ("user", "7")],
        [("user", "Q"), ("assistant", "Action: f(1)\nObservation: 7")],
        [("user", "Q\nAction: f(1)\nObservation: 7\nThought:")],
        [("user", "Observation: 7")],
    ],
)
def test_a_result_is_found_however_the_program_sends_it(then):
    transcript = Transcript(
        History([RunStart("Q", "", "", 5), Reply(1, ""), Action(1, "a", "f", {})])
    )
    transcript.prompt(1, Request("", (Message("user", "Q"),)), None)
    request = Request("", tuple(Message(*message) for message in then))
    (seen,) = transcript.news(request, 0)
    assert transcript.goes_on(request)
    assert (seen.text, seen.ok) == ("7", True)


async def test_a_line_that_comes_in_pieces_is_one_card_and_a_prompt_is_shown_too():
    shown = asyncio.Queue()
    printed = Printed(shown.put_nowait)
    printed.add("7 ")
    await asyncio.sleep(2 * GATHER)
    printed.add("apples\n")
    assert await shown.get() == "7 apples"
    printed.add("Task? ")
    assert await shown.get() == "Task? "
