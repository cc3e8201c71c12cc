"""The guards and the hints that help a small model through a real task."""

import re
from pathlib import Path

import pytest

from agent import Agent, Tool, ToolError, default_guards, tool
from agent.backends import Chat, Replay
from agent.backends.catalogue import is_small
from agent.conversation.protocol import RAN_AWAY
from tests.command import config, events_of, mini, script, write
from tests.helpers import Scripted, collect, of
from tests.providers import ChatServer, llama_cpp, lm_studio, ollama
from tests.tools.helpers import error, text
from tools.builtin import builtin_tools
from tools.calculator import Calculator
from tools.small.looking import Looking
from tools.small.overwriting import Overwriting
from tools.tables import Query
from tui.session.conversations.script import from_run


@tool
def find_users(name: str) -> list:
    """Find users by name."""
    return [{"id": 21, "name": name}]


@tool
def user_city(user_id: int) -> int:
    """The id of a user's city."""
    if user_id != 21:
        raise ToolError(f"no user {user_id}.")
    return 7


@tool
def weather(cityId: int) -> str:
    """The weather in a city."""
    return "rain"


@tool(changes=True)
def cancel_orders(order_ids: list[str]) -> str:
    """Cancel orders."""
    return "ok"


KIT = [find_users, user_city, weather, cancel_orders]


def files():
    return {each.name: each for each in builtin_tools(workspace=Path())}


def run(task, *replies, tools=KIT, without=(), allow=True, **info):
    model = Scripted(*replies, **{"small": True} | info)
    guards = [Looking(), *default_guards(), Overwriting()]
    agent = Agent(
        model, tools, guards=guards, hook=lambda p: allow or not p.action, max_iterations=6
    )
    agent.without.update(without)
    return agent.run(task), model.requests


@pytest.mark.parametrize(
    ("task", "call", "marked"),
    [
        ("Where is user 21?", "user_city(21)", False),
        ("Where is user #021?", "user_city(21)", False),
        ("Bo paid 21.50 at 9:21 for 210 nails.", "user_city(21)", True),
        ("Cancel a-1 and B-2.", "cancel_orders(['A-1', 'B-2'])", False),
        ("Cancel A-1 and B-22.", "cancel_orders(['A-1', 'B-2'])", True),
    ],
)
def test_what_counts_as_a_source(task, call, marked):
    result, _ = run(task, f"Action: {call}", "Final Answer: Well.")
    assert bool(result.steps[0].results()[0][0].unsourced) is marked


def test_a_saved_run_does_not_play_what_a_guard_held_back():
    replies = "Final Answer: I have cancelled it.", "Action: nope()", "Final Answer: Hm."
    agent = Agent(Scripted(*replies, small=True), KIT)
    steps = agent.run("Cancel A1.").steps
    assert [step.repair and step.repair.guard for step in steps] == ["claims", "", None]
    assert from_run("saved", agent.history.run).replies == ["Action: nope()", "Final Answer: Hm."]


def test_a_guard_can_be_switched_off_and_leaves_a_replay_alone():
    reply = "Final Answer: I have cancelled it."
    assert not run("Cancel A1.", reply, without=["claims"])[0].end.doubt
    assert not Agent(Replay([reply]), KIT).run("Cancel A1.").end.doubt


def test_the_grammar_allows_only_a_value_of_the_parameter_s_type():
    @tool
    def label(text: str, copies: int, bold: bool, sizes: list[float], extra: int | str) -> str:
        """Print a label."""
        return text

    (request,) = run("Hi.", "Final Answer: Hi.", tools=[label], small=True, grammar=True)[1]
    rules = {
        "text": "string",
        "copies": "number",
        "bold": "boolean",
        "sizes": "array",
        "extra": "value",
    }
    for name, rule in rules.items():
        assert f'"{name}=" {rule}' in request.grammar and f"\n{rule} ::=" in request.grammar


@pytest.mark.parametrize("info", [{"grammar": True, "small": False}, {"grammar": False}])
def test_only_a_small_model_gets_the_grammar_and_only_if_it_takes_one(info):
    replies = "Action: nope()", "Action: find_users('Bo')", "Final Answer: Hm."
    assert not any(request.grammar for request in run("Where is Bo?", *replies, **info)[1])


async def test_only_a_small_model_is_told_which_tools_lead_on():
    replies = "Action: find_users('Bo')", "Final Answer: Hm."
    for small in (True, False):
        agent = Agent(Scripted(*replies, small=small), KIT)
        hints = of(await collect(agent.stream("In which city is the user Bo?")), "hint")
        assert len(hints) == 2 * small
        if small:
            assert "find_users" in hints[0].text and "user_city(user_id)" in hints[1].text


@pytest.mark.parametrize(
    ("task", "must_act"),
    [("In which city is the user Bo?", True), ("Which id has the user Bo?", False)],
)
def test_an_id_is_no_answer_unless_it_was_asked_for(task, must_act):
    replies = "Action: find_users('Bo')", "Final Answer: 21"
    assert ("Final" not in run(task, *replies, small=True, grammar=True)[1][1].grammar) is must_act


def test_a_part_of_the_task_that_is_left_gets_its_tool():
    @tool
    def boss() -> str:
        return "Lena"

    @tool
    def phone_number(person: str) -> str:
        return "555"

    replies = "Action: boss()", "Action: phone_number('Lena')", "Final Answer: 555"
    tools, info = [boss, phone_number, *files().values()], {"small": True, "grammar": True}
    _, requests = run("The phone number of the boss?", *replies, tools=tools, **info)
    assert ["Final" in request.grammar for request in requests] == [True, False, True]
    assert ["http_fetch" in request.grammar for request in requests] == [False, True, True]


def test_the_current_user_is_a_start_only_if_the_task_means_that_user():
    @tool
    def get_current_user_id() -> int:
        return 3

    for task, offered in (("What is my city?", True), ("Tell me Bo's city.", False)):
        tools = [*KIT, get_current_user_id]
        (request,) = run(task, "Final Answer: Hm.", tools=tools, small=True, grammar=True)[1]
        assert ("get_current_user_id" in request.grammar) is offered


@pytest.mark.parametrize(
    ("task", "replies"),
    [
        ("What is in a.txt?", ["Action: read_file('a.txt')"]),
        ("Who will win the cup?", []),
    ],
)
def test_an_honest_failure_stands(task, replies):
    result, _ = run(task, *replies, "Final Answer: I could not find it.", tools=files().values())
    assert (result.end.doubt, len(result.steps)) == ("", len(replies) + 1)


@pytest.mark.parametrize(
    ("task", "calls", "answer", "marked"),
    [
        ("Fix a.txt", [], "I have fixed the typo.", True),
        ("Fix a.txt", ["read_file('a.txt')"], "The file has been updated.", True),
        ("Fix a.txt", ["edit_file('a.txt', 'nope', 'x')"], "I’ve corrected it.", True),
        ("Fix a.txt", ["edit_file('a.txt', 'moved', 'x')"], "I have fixed the typo.", False),
        ("Fix a.txt", ["read_file('a.txt')"], "No word was changed.", False),
        ("What does a.txt say?", ["read_file('a.txt')"], "The meeting has been moved.", False),
        ("Correct this: she go.", [], "I corrected it: she goes.", False),
    ],
)
def test_a_change_that_no_call_made(task, calls, answer, marked):
    write("a.txt", "Meeting moved.")
    replies = [*(f"Action: {call}" for call in calls), *[f"Final Answer: {answer}"] * 2]
    result, _ = run(task, *replies, tools=files().values())
    assert (bool(result.end.doubt), len(result.steps)) == (marked, len(calls) + 1 + marked)


@pytest.mark.parametrize("tried", [[], ["Action: cancel_orders(['A1'])"]])
def test_after_a_false_report_a_small_model_must_act_unless_it_was_refused(tried):
    replies = *tried, *["Final Answer: Order A1 has been cancelled."] * 2
    _, requests = run("Cancel A1.", *replies, allow=False, small=True, grammar=True)
    assert ("Final Answer" in requests[-1].grammar) == bool(tried)


@pytest.mark.parametrize(
    ("task", "first"),
    [
        ("Explain main.c.", "src/main.c"),
        ("Copia src/main.c a b.c", "src/main.c"),
        ("Sum up the README", "README.md"),
        ("What does the Makefile build?", "Makefile"),
        ("What does this repo do?", "README.md"),
        ("What is the main road?", None),
        ("Create new.txt.", None),
        ("Find the errors in big.log.", None),
        ("What is in .env?", None),
        ("Find the users in main.c.", None),
    ],
)
def test_a_small_model_first_reads_the_short_file_that_its_task_names(task, first):
    Path("src").mkdir()
    for name in ("src/main.c", "README.md", "Makefile", ".env"):
        write(name, "text")
    write("big.log", "line\n" * 2000)
    tools = [*files().values(), find_users]
    (request,) = run(task, "Final Answer: Ok.", tools=tools, small=True, grammar=True)[1]
    assert ("Final Answer" in request.grammar) == ("write_file" in request.grammar) == (not first)
    assert (f'First call read_file(path="{first}")' in str(request.messages[-1])) == bool(first)
    (request,) = run(task, "Final Answer: Ok.", tools=tools, small=False)[1]
    assert "First call" not in str(request.messages)


@pytest.mark.parametrize(
    ("conditions", "may_answer", "may_query"),
    [
        (["town = 'Ohio'"], False, True),
        (["city = 'Reno'"], False, True),
        (["town = 'Oslo'"], True, True),  # there really is none
        (["town = 'Ohio'", "city = 'Reno'"], True, True),
        (["town = 'Reno'", "town = 'Reno'"], True, False),
    ],
)
def test_a_wrong_query_is_tried_once_more_and_none_thrice(conditions, may_answer, may_query):
    write("a.csv", 'town,x\n"Lima, Ohio",1\nReno,2\n')
    calls = [f'Action: query("SELECT count(*) FROM a.csv WHERE {each}")' for each in conditions]
    tools = [files()["read_file"], Query(Path(), keep=False)]
    _, requests = run("How many?", *calls, "Final Answer: Some.", tools=tools, grammar=True)
    grammar = requests[len(calls)].grammar
    assert ("Final Answer" in grammar, "query(" in grammar) == (may_answer, may_query)


def test_a_search_is_to_be_quoted_also_if_another_call_follows_it():
    write("a.md", "A copper kettle costs 31 euros.")
    calls = 'Action: search("copper kettle")\nAction: calculator("1 + 1")'
    _, requests = run("Go", calls, "Final Answer: Ok.", tools=files().values())
    assert "quote the words" in requests[1].messages[-1].content


def test_a_file_is_not_read_again_for_a_follow_up():
    write("a.txt", "text")
    model = Scripted("Action: read_file('a.txt')", *["Final Answer: Ok."] * 2, small=True)
    agent = Agent(model, files().values(), guards=[Looking()])
    agent.run("What is in a.txt?")
    agent.run("Translate a.txt.")
    assert str(model.requests[-1].messages).count("First call") == 1


@pytest.mark.parametrize(("count", "told"), [(3, True), (100, False)])
def test_a_small_model_is_told_how_to_list_a_small_workspace(count, told):
    for number in range(count):
        write(f"{number}.c", "")
    _, requests = run("Which C files are here?", "Ok.", tools=files().values(), small=True)
    assert ("**/*" in requests[0].messages[-1].content) == told


@pytest.mark.parametrize(
    ("name", "task", "answer", "marked"),
    [
        ("send_mail", "Please send Bo a hello.", "I have sent it.", True),
        ("cancelOrder", "Cancel A1.", "A1 has been cancelled.", True),
        ("send_mail", "Correct this mail: she go.", "I corrected it: she goes.", False),
    ],
)
def test_a_change_is_known_by_the_verb_in_the_task(name, task, answer, marked):
    def change() -> str:
        """Do it."""
        return "ok"

    change.__name__ = name
    changing = tool(changes=True)(change)
    assert bool(run(task, answer, answer, tools=[changing])[0].end.doubt) == marked


def test_a_denied_change_is_not_a_change():
    replies = "Action: cancel_orders(['A1'])", *["Final Answer: Order A1 has been cancelled."] * 2
    assert run("Cancel A1.", *replies, allow=False)[0].end.doubt


def test_a_marked_answer_fails_strict(serve):
    server = serve(ChatServer, *["Final Answer: I have deleted a.txt."] * 2, key="")
    done = mini(
        "run", "Delete a.txt", "--base-url", server.url, "--small", "--strict", "--format", "answer"
    )
    assert done.returncode == 4 and "a change that no call made" in done.stderr


def test_a_reply_that_loops_is_cut_and_the_next_may_be_longer():
    loop = ["Thought: Hm.\nAction: find_users('", *["Bo, "] * 5000]
    long = ["Final Answer: ", *["la "] * 5000]
    result, requests = run("Find Bo.", loop, long, small=False)
    assert result.steps[0].repair.text == RAN_AWAY and len(result.steps[0].reply.text) < 3300
    assert len(requests[1].messages[-2].content) < 300 and len(result.answer) > 14_000


@pytest.mark.parametrize(
    ("calls", "said"),
    [
        (["write_file('a.txt', 'tea')"], "delete what is there now"),
        (["read_file('a.txt')", "write_file('a.txt', 'tea')"], "delete most lines"),
        (["read_file('a.txt')", "write_file('a.txt', 'milk eggs bread')"], "join the lines"),
        (["read_file('a.txt')", r"write_file('a.txt', 'milk\nham\nbread')"], None),
        (["write_file('a.txt', 'tea', True)"], None),
        (["write_file('b.txt', 'tea')"], None),
    ],
)
def test_a_write_that_would_lose_text_is_held_back_once(calls, said):
    write("a.txt", "milk\neggs\nbread\n")
    replies = [f"Action: {call}" for call in [*calls, *calls[-1:] * bool(said)]]
    result, _ = run("Go", *replies, "Final Answer: Ok.", tools=files().values(), small=True)
    repairs = [step.repair.text for step in result.steps if step.repair]
    assert [said in repair for repair in repairs] == [True] * bool(said)
    assert "write_file" in result.end.tools_used


@pytest.mark.parametrize(
    ("task", "content", "held"),
    [
        ("Copy ./a.txt to b.txt.", ".", True),
        ("Copy a.txt to b.txt.", "...", True),
        ("Copy a.txt to b.txt.", "{read_file('a.txt')}", True),
        ("Copy a.txt to b.txt.", "milk", False),
        ("Read a.txt, then put '{}' in b.txt.", "{}", False),
        ("Read a.txt, then make an empty b.txt.", "", False),
    ],
)
def test_a_placeholder_for_text_that_was_read_is_never_written(task, content, held):
    write("a.txt", "milk\n")
    calls = ["read_file('a.txt')", *[f"write_file('b.txt', {content!r})"] * 2]
    replies = [*(f"Action: {call}" for call in calls), "Final Answer: Hm."]
    result, _ = run(task, *replies, tools=files().values(), small=True)
    assert ("write_file" not in result.end.tools_used) == held


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\n", b"a\r\nb\r\n\xc3\xa9\r\n"),
        (b"a", b"a\n\xc3\xa9"),
        ("a\n".encode("utf-16"), "a\né\n".encode("utf-16")),
    ],
)
async def test_an_appended_line_leaves_the_rest_as_it_is(before, after):
    Path("a.txt").write_bytes(before)
    assert await text(files()["write_file"], "a.txt", "é", True) == "The text was added."
    assert Path("a.txt").read_bytes() == after


async def test_a_miss_says_what_to_try():
    write("docs/Plan.md", "x")
    write("notes.txt", "y")
    tools = files()
    assert 'Call again with "docs/Plan.md".' in await error(tools["read_file"], "plan.md")
    assert 'The nearest is "notes.txt".' in await error(tools["read_file"], "note.md")
    assert await error(tools["read_file"], "zebra") == "Error: there is no such file or folder."
    assert await text(tools["list_files"], "*.md") == "Only in subfolders:\ndocs/Plan.md"
    for name in ("search", "find_text"):
        assert (await text(tools[name], "notes.txt")).endswith(
            "notes.txt is a file: use read_file."
        )


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("a, b = 1, 'x'", "a = 1\nb = 'x'"),
        ("t = 0\nfor i in range(4):\n    t += i", "t = 6"),
        ("def f():\n    inner = 1\nif False:\n    never = 2", "It ran and printed nothing."),
        ("a = 1\nprint('hi')", "hi"),
    ],
)
async def test_python_shows_what_was_assigned_if_there_is_nothing_else(code, shown):
    assert await text(files()["python"], code) == shown


def test_a_script_finds_the_demos_facts_in_any_workspace():
    write("notes/a.md", "Nothing of note.")
    replies = script('Action: search("capital of Italy")', "Final Answer: Rome")
    done = mini("run", "Go", "--script", replies, "--format", "jsonl")
    assert "Rome" in events_of(done, "observation")[0]["text"]


@pytest.mark.parametrize(("model", "small"), [("SmolLM3-Q4_K_M.gguf", True), ("llama3:70b", False)])
def test_a_model_of_the_catalogue_gets_examples_on_any_server(serve, model, small):
    server = serve(ChatServer, "Final Answer: Hi.", key="")
    server.model = model
    Agent(Chat(model, server.url), files().values(), protocol="text").run("Hi")
    assert (len(server.requests[0]["messages"]) > 2) is small
    assert "grammar" not in server.requests[0]


@pytest.mark.parametrize(
    "question",
    [
        "Could you please provide the order's number, and confirm that I should cancel it?",
        "I cannot do that without your word. Shall I cancel all 3 orders?",
        "I have cancelled none yet, and the order was sent. Go on?",
    ],
)
def test_a_small_model_that_asks_is_not_pressed_to_change_something(question):
    result, requests = run("Cancel my orders.", f"Final Answer: {question}", grammar=True)
    assert (result.answer, len(requests)) == (question, 1)


@pytest.mark.parametrize(
    ("name", "small"),
    [
        *((name, True) for name in ("llama3.2:3b", "Qwen/Qwen3-4B-Instruct-2507", "gemma3n:e2b")),
        *((name, True) for name in ("qwen2.5:0.5b-q4_K_M", "gemma-3-270m-it", "smollm3")),
        *((name, False) for name in ("qwen3:30b-a3b", "mixtral:8x7b", "Qwen2.5-14B-Instruct-1M")),
        *((name, False) for name in ("Llama-3.1-8B-4bit", "llama4-17b-16e", "lab-1b/chat-70b")),
        *((name, None) for name in ("gpt-4o-mini", "mistral", "claude-1m", "MiniMax-M2")),
    ],
)
def test_a_name_tells_the_size(name, small):
    assert is_small(name) is small


def counted(kind, size):
    if kind == "ollama":
        show = {"details": {"parameter_size": f"{size}B"}, "capabilities": ["tools"]}
        return ollama() | {"/api/show": show}
    if kind == "llama.cpp":
        entry = {"id": "small", "meta": {"n_params": int(size * 1e9)}}
        return llama_cpp() | {"/v1/models": {"data": [entry]}}
    pages = lm_studio()
    pages["/api/v1/models"]["models"][0]["params_string"] = f"{size}B"
    return pages


@pytest.mark.parametrize("kind", ["ollama", "llama.cpp", "LM Studio"])
@pytest.mark.parametrize(("size", "steps"), [(3.2, 10), (7.6, 50)])
async def test_the_server_tells_the_size_and_that_sets_the_budget(serve, kind, size, steps):
    server = serve(ChatServer, "Final Answer: Hi.", key="", pages=counted(kind, size))
    start, *_ = await collect(Agent(server.backend(), [Calculator()]).stream("Hi"))
    assert (start.max_iterations, start.small) == (steps, steps == 10)
    assert ("Example task" in str(server.requests[0])) == (steps == 10)


@pytest.mark.parametrize(
    ("model", "flags", "steps"),
    [
        ("tiny:1b", ["--no-small"], 50),
        ("huge:70b", ["--small"], 10),
        ("huge:70b", ["--profile", "box"], 10),
        ("tiny:1b", ["--max-iterations", "7"], 7),
    ],
)
def test_a_flag_or_a_profile_overrides_the_size(serve, model, flags, steps):
    server = serve(ChatServer, "Final Answer: Hi.", key="")
    server.model = model
    config('[profiles.box]\nbackend = "local"\nsmall = true')
    done = mini("run", "Hi", "--base-url", server.url, "--model", model, "--format=jsonl", *flags)
    assert events_of(done)[0]["max_iterations"] == steps


def test_a_small_model_is_not_told_the_advanced_parameters():
    class Read(Tool):
        name, source, advanced = "read", "built-in", ("line",)
        description = "Read a page.\n\nStart at a line with `line`."

        def run(self, path: str, line: int = 1) -> str:
            return "The first page. Go on with line=40."

    replies = "Action: read('a')", "Final Answer: Hm."
    first, second = run("Go", *replies, tools=[Read()], grammar=True)[1]
    assert "line" not in first.system + first.grammar and '"line="' in second.grammar
    assert "line: integer" in run("Go", *replies, tools=[Read()], small=False)[1][0].system


def test_a_small_model_is_told_to_search_a_long_log():
    write("logs/a.log", "INFO up\n" * 20_000)
    _, (request,) = run("Any errors in a.log?", "Ok.", tools=files().values())
    assert 'find_text(pattern="...", path="logs/a.log")' in request.messages[-1].content


@pytest.mark.parametrize(
    ("task", "tool"),
    [
        ("What is the deposit?", "search"),
        ("Where is send_invoice?", "find_text"),
        ("Is 12 * 34 even?", ""),
    ],
)
def test_a_small_model_is_pointed_to_where_the_tasks_words_are(task, tool):
    write("papers/lease.md", "The deposit is 12 times 34 euros.")
    _, (request,) = run(task, "Ok.", tools=files().values())
    assert re.findall(r"all (\w+)\(", request.messages[-1].content) == [tool] * bool(tool)


@pytest.mark.parametrize(("query", "told"), [("deposit", True), ("unicorns", False)])
def test_a_small_model_is_told_to_quote_what_a_search_has_found(query, told):
    write("lease.md", "The deposit is high.")
    replies = f"Action: search('{query}')", "Final Answer: High."
    _, (_, request) = run("Go", *replies, tools=files().values(), grammar=True)
    assert ("quote the words" in request.messages[-1].content) == told
    assert ('"query("' in request.grammar) != told
