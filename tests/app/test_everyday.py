import json
import sys
from pathlib import Path

import pytest

from tests.app.driver import local, opened
from tests.command import config, script, write
from tests.providers import ChatServer
from tests.tools.test_mcp import SCRIPT

DONE = "Final Answer: over"
EDIT = "Action: edit_file('a.txt', 'old', 'new')"


def sent(server):
    return json.dumps(server.requests[-1]["messages"])


async def test_an_edit_asks_again_if_the_file_changes_and_can_be_undone():
    write("a.txt", "old\n")
    async with opened(task="Go", script=script(EDIT, DONE)) as app:
        await app.sees("Allow edit_file?", "+new")
        write("a.txt", "mine\nold\n")
        await app.press("y")
        await app.sees("The file has changed", "mine")
        await app.press("y")
        await app.sees("over", "-old", "+new")
        assert Path("a.txt").read_text() == "mine\nnew\n"
        await app.press("f9")
        await app.sees("Put back: a.txt.")
    assert Path("a.txt").read_text() == "mine\nold\n"


@pytest.mark.parametrize(("key", "left"), [("y", "old"), ("n", "mine")])
async def test_undo_asks_before_it_overwrites_a_later_edit(key, left):
    write("a.txt", "old")
    async with opened(task="Go", script=script(EDIT, DONE), yes=True) as app:
        await app.sees("over")
        write("a.txt", "mine")
        await app.send("/undo")
        await app.sees("a.txt was edited since")
        await app.press(key)
        await app.sees("Undo")
    assert Path("a.txt").read_text() == left


@pytest.mark.parametrize(("key", "text", "value"), [("y", "old", "11"), ("n", "new", "22")])
async def test_a_fork_offers_to_take_the_files_and_the_variables_back(serve, key, text, value):
    write("a.txt", "old")
    steps = ["Action: python('x = 11')", "Thought: Onward.\nAction: python('x = 22')", EDIT, DONE]
    server = serve(ChatServer, *steps, "Action: python('x')", "Final Answer: again")
    async with opened(task="Go", yes=True, **local(server)) as app:
        await app.sees("over")
        await app.select("Onward.")
        await app.press("p")
        await app.sees("Fork with these instructions")
        await app.send("Be brief.")
        await app.sees("Take 1 file and the python variables back")
        await app.press(key)
        await app.sees("again", "branch 2/2")
        assert ("Be brief." in sent(server), f"Observation: {value}" in sent(server)) == (
            True,
            True,
        )
        assert Path("a.txt").read_text() == text
        assert ("not as this branch left them" in sent(server)) == (key == "n")
        await app.press("tab", "[")
        await app.sees("branch 1/2")
        assert not app.controller.branch.instructions
    assert Path("a.txt").read_text() == "new"


async def test_instructions_can_be_edited_between_steps(serve):
    write("AGENTS.md", "Use tabs.")
    server = serve(ChatServer, DONE)
    async with opened(task="Go", step=True, **local(server)) as app:
        await app.sees("before reply 1", "AGENTS.md")
        await app.press("ctrl+p", *"instructions")
        await app.sees("Edit what the model is always told")
        await app.press("enter")
        await app.sees("It may be empty")
        await app.send("Rhyme.")
        await app.sees("They hold from")
        await app.press("g")
        await app.sees("over")
    assert "Rhyme." in sent(server)


async def test_allowing_commands_that_start_the_same_way():
    commands = ["python3 -m calendar", "python3 -m calendar 1999 2", "python3 x.py", "ls; touch x"]
    replies = script(*(f"Action: bash({command!r})" for command in commands), DONE)
    async with opened(task="Go", script=replies) as app:
        await app.sees("all that start “python3 -m calendar”", "ANY command until exit", "n deny")
        await app.press("s")
        await app.sees("February 1999", "all that start “python3 x.py”")
        await app.press("y")
        await app.sees("touch x", "Allow bash?")
        assert "all that start" not in app.text
    assert not Path("x").exists()


async def test_a_file_is_completed_and_attached_and_a_command_is_shown_to_the_model(serve):
    write("docs/my plan.txt", "Go north.")
    server = serve(ChatServer, DONE)
    async with opened(**local(server)) as app:
        await app.send("!echo $((6 * 7))")
        await app.sees("42")
        await app.until(lambda: not app.controller.running)
        await app.press(*"Read @do")
        await app.sees("docs/")
        await app.press("tab", "tab")
        assert app.main.input.text == 'Read @"docs/my plan.txt" '
        await app.press("enter")
        await app.sees("over")
    assert ("Go north." in sent(server), "42" in sent(server)) == (True, True)


async def test_an_image_is_refused_by_a_model_that_takes_none():
    write("dot.png", "x")
    async with opened(script=script(DONE)) as app:
        await app.send("What is @dot.png?")
        await app.sees("takes no images")
        assert app.main.input.text == "What is @dot.png?"


async def test_the_memory_is_approved_line_by_line_and_opens_with_a_slash():
    async with opened(task="Go", script=script("Action: remember('I use vim')", DONE)) as app:
        await app.sees("Allow remember?", "Every later conversation will be told")
        assert "until exit" not in app.text
        await app.press("y")
        await app.sees("over")
        await app.press("/")
        await app.sees("/go-on", "/memory")
        await app.press(*"mem", "enter")
        await app.sees("- I use vim", "Every conversation is told this")
        await app.replace("- I use nano")
        await app.until(lambda: app.controller.toolbox.memory.read() == "- I use nano")


@pytest.mark.parametrize("tool", ["bash", "own", "mcp"])
async def test_a_running_tool_shows_its_time_and_its_latest_output(tool):
    own = "import time\nfrom agent import tool\n@tool\ndef own():\n"
    own += " print('half'+'way')\n time.sleep(60)"
    mcp = {"mcpServers": {"s": {"command": sys.executable, "args": [SCRIPT, "talks"]}}}
    call, flags = {
        "bash": ("bash('echo half\"\"way; sleep 60')", {}),
        "own": ("own()", {"tools": write("t.py", own)}),
        "mcp": ("s__hang()", {"mcp": write("m.json", json.dumps(mcp))}),
    }[tool]
    async with opened(task="Go", script=script(f"Action: {call}"), yes=True, **flags) as app:
        await app.sees("Running", "halfway", " s")
        await app.press("escape")
        await app.gone("Running")


async def test_a_timeout_shows_where_the_tool_hung_and_an_imported_module_is_reloaded():
    write("slow.py", "import time\ndef wait():\n    time.sleep(60)\n")
    own = (
        "import slow\nfrom agent import tool\n@tool(timeout=1)\ndef own():\n    return slow.wait()"
    )
    async with opened(
        task="Go", script=script("Action: own()", DONE), tools=write("t.py", own)
    ) as app:
        await app.sees("It hung at slow.py, line 3, in wait", "over")
        write("slow.py", "def wait():\n    return 'quick now'\n")
        await app.sees("Reloaded")
        await app.select("own(")
        await app.press("r")
        await app.sees("quick now")


async def test_a_summary_is_a_card_that_can_be_edited(serve):
    def reply(body):
        summing = "Reply with the summary alone" in str(body["messages"])
        return "They talked." if summing else "Final Answer: " + "word " * 300

    server = serve(ChatServer, reply)
    async with opened((200, 40), window=4096, **local(server)) as app:
        for _ in range(12):
            await app.controller.run("Talk")
            if any(event.type == "summary" for event in app.controller.branch.events):
                break
        await app.select("They talked.")
        await app.press("e")
        await app.sees("Edit the summary")
        await app.replace("They sang.")
        await app.until(lambda: "They sang." in sent(server))
    assert "They talked." not in sent(server)


async def test_a_sub_agents_cards_are_nested_and_fold(serve):
    config('[agents.scribe]\ndescription = "Writes."\ntools = ["write_file"]')
    write_it = 'Thought: Inner thought.\nAction: write_file("a.txt", "hi")'
    server = serve(ChatServer, 'Action: scribe("Write.")', write_it, "Written.", "All done.")
    async with opened(task="Go", **local(server)) as app:
        await app.sees("scribe: Allow write_file?", "   ▌   Thought     Inner thought.")
        await app.press("y")
        await app.sees("All done.")
        await app.select("scribe(")
        await app.press("enter")
        await app.sees("3 folded")
        assert "Inner thought." not in app.text
        await app.press("enter")
        await app.sees("Inner thought.")


async def test_a_command_shows_its_changes_and_one_file_is_undone_and_redone():
    write("a b.txt", "old\n")
    replies = script("Action: bash('rm a*; echo new > c.txt')", DONE)
    async with opened(task="Go", script=replies, yes=True) as app:
        await app.sees("over", "Deleted a b.txt", "+new")
        await app.send("/undo a b.txt")
        await app.sees("It will put back: a b.txt.", "Undo that?")
        await app.press("y")
        await app.sees("Put back: a b.txt.")
        await app.send("/diff")
        await app.sees("What this conversation has changed", "Created c.txt")
        assert "a b.txt" not in app.text
        await app.press("escape")
        await app.send("/redo")
        await app.sees("Deleted: a b.txt.")
    assert not Path("a b.txt").exists()


async def test_a_folded_card_names_its_files_and_an_opened_trace_offers_its_own(serve):
    steps = ["Thought: Once.\nAction: bash('seq 99 | tee a')", DONE, "Action: bash('touch b')"]
    server = serve(ChatServer, *steps, "Final Answer: again")
    async with opened(task="Go", yes=True, **local(server)) as app:
        await app.sees("over", "Files: created a")
        original = app.controller.branch.writer.path
        await app.select("Once.")
        await app.press("e")
        await app.sees("Edit the thought")
        await app.replace("Twice.")
        await app.sees("It will delete: a.")
        await app.press("y")
        await app.sees("again")
    async with opened(trace=original, **local(server)) as app:
        await app.sees("not as this branch left them: a, b.", "Take 2 files back")
        await app.press("y")
        await app.sees("Put back: a. Deleted: b.")
