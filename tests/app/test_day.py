"""What a day's work needs: to read, to search, to write, and to come back."""

import json
import os
import random
import sys
from pathlib import Path

import pytest

from tests.app.driver import local, opened
from tests.command import COMMAND, config, mini, script, write
from tests.providers import ChatServer
from tests.terminal import Terminal
from tools.host import Field, Form
from tui.present.cards import is_table
from tui.present.colours import THEMES
from tui.session.conversations import traces
from tui.session.typed.attachments import completions

DONE = "Final Answer: over"
TABLE = "".join(f"row-{n}    {'x' * 40}    {'y' * 50}    end-{n}\n" for n in range(3))
DIFF = f"--- a\n+++ a\n@@ -1 +1 @@\n a\n b\n-gone\n+{'c' * 70}\n d\n e\n"


def pen(app, text):
    return next(part.style for row in app.rows for part in row if text in part.text)


def flags(server):
    return ["--backend=local", f"--base-url={server.url}", "--model=small", "--protocol=text"]


async def test_clear_model_and_exit():
    async with opened(task="Go", script=script(DONE)) as app:
        await app.sees("over")
        await app.send("/clear")
        await app.sees("Demos")
        await app.send("/model")
        await app.sees("Backend and model")
        await app.press("escape")
        await app.send("/exit")
        await app.until(lambda: app.app.return_code == 0)


def test_learn_opens_the_course_and_comes_back_to_the_conversation():
    with Terminal(COMMAND, "Go", "--script", script(DONE)) as terminal:
        terminal.sees("over")
        terminal.type("/learn\r")
        terminal.sees("h hint", "l lesson")
        terminal.type("\x11")
        terminal.sees("over", "^n new")
        terminal.type("/exit\r")
        assert terminal.wait() == 0 and terminal.restored()


async def test_a_search_goes_into_folded_text_and_back_and_forth():
    lines = [f"line {n}{' NEEDLE' * (n in (20, 1500))}" for n in range(2000)]
    tools = write(
        "t.py", f"from agent import tool\n@tool\ndef dump():\n return {chr(10).join(lines)!r}"
    )
    async with opened(task="Go", script=script("Action: dump()", DONE), tools=tools) as app:
        await app.sees("over")
        assert "NEEDLE" not in app.text
        await app.send("/find needle")
        await app.sees("line 20 NEEDLE", "1 of 2")
        assert pen(app, "NEEDLE").reverse
        await app.press("n")
        await app.sees("line 1500 NEEDLE", "line 1501", "2 of 2")
        await app.press("end")
        await app.sees("Answer      over")
        await app.press("N")
        await app.sees("line 20 NEEDLE")
        await app.press("escape", "enter")
        await app.sees("characters", "/ find  c copy")
        await app.press("/")
        await app.sees("esc cancel")
        await app.send("line 1234")
        await app.sees("line 1235", "1 of 1")
        await app.press("ctrl+f")
        await app.sees("esc cancel")
        await app.send("a (haystack")
        await app.sees("Not found.")


async def test_a_search_finds_a_folded_sub_agents_card_and_the_arrows_pass_it(serve):
    config('[agents.sums]\ndescription = "Adds."\ntools = ["calculator"]')
    inner = "Thought: Inner thought.\nAction: calculator('1 + 1')"
    server = serve(ChatServer, 'Action: sums("Add.")', inner, "Two.", DONE)
    async with opened(task="Go", **local(server)) as app:
        await app.sees("over")
        await app.select("sums(")
        await app.press("enter", "down")
        await app.gone("Inner thought.")
        assert not app.main.deck.card.depth
        await app.press("ctrl+f")
        await app.sees("esc cancel")
        await app.send("inner")
        await app.sees("Inner thought.")


async def test_a_wide_table_scrolls_sideways():
    write("t.txt", TABLE)
    replies = script("Action: bash('cat t.txt')", DONE)
    async with opened(task="Go", script=replies, yes=True) as app:
        await app.sees("over", "row-2", "y›")
        assert "end-2" not in app.text
        await app.press("tab", *["right"] * 9)
        await app.sees("end-2")
        await app.press(*["left"] * 3)
        await app.sees("row-2")


def test_prose_code_and_tracebacks_are_no_tables():
    prose = "Rome, the capital, is large; it is old, and it has far too many cars in it.\n" * 5
    code = "".join(
        f"{n:>3}      return compute(first, second, third) + another_long_name\n" for n in range(5)
    )
    assert not any(map(is_table, (prose, code, "a  b  c\n" * 5, TABLE.split("\n")[0], "")))
    assert all(is_table(TABLE.replace("    ", gap)) for gap in ("\t", " | ", ",", ";", "  "))


@pytest.mark.parametrize("source", ["tool", "by hand", "answer"])
async def test_a_diff_has_colour_and_the_full_width(source):
    write("d.txt", DIFF)
    first = {"tool": "Action: bash('cat d.txt')", "answer": f"Final Answer: ```\n{DIFF}```"}
    async with opened(script=script(first.get(source, DONE), DONE), yes=True) as app:
        await app.send("!cat d.txt" if source == "by hand" else "Go")
        await app.sees(f"+{'c' * 70}", "^n new")
        inks = {pen(app, text).color.name for text in ("-gone", "+ccc")}
        assert len(inks) == 2 and THEMES["dark"].text not in inks


async def test_one_block_of_code_after_another_is_copied():
    answer = "Final Answer: Run `it`:\n```sh\nmake a\n```\nThen:\n```\nmake b\n```"
    async with opened(task="Go", script=script(answer)) as app:
        await app.sees("make b", "^n new")
        await app.press("tab", "C")
        assert app.app.clipboard == "make a\n"
        await app.press("C")
        assert app.app.clipboard == "make b\n"


async def test_export_writes_the_branch_and_replaces_no_trace():
    async with opened(task="My task", script=script(DONE)) as app:
        await app.sees("over", "^n new")
        id, path = app.controller.branch.id, app.controller.branch.writer.path
        for typed, name in [("", f"{id}.html"), ("", f"{id}-2.html"), (" my run.md", "my run.md")]:
            await app.send(f"/export{typed}")
            await app.sees(f"Wrote {name}")
            assert "My task" in Path(name).read_text("utf-8") and not os.stat(name).st_mode & 0o077
        await app.send(f"/export {path}")
        await app.until(lambda: any("is a trace" in n.message for n in app.app._notifications))
    assert Path("my run.md").read_text("utf-8").startswith("# mini-agent trace")


async def test_the_input_grows_folds_a_long_paste_and_has_the_usual_keys():
    log = "\n".join(f"entry {n}" for n in range(300))
    async with opened(script=script(DONE)) as app:
        await app.press(*["x", "ctrl+j"] * 15)
        await app.until(lambda: app.main.input.outer_size.height == 12)
        await app.press("ctrl+c", *"one", "space", *"two", "alt+b", "alt+d", "alt+enter", "f6")
        await app.paste(log)
        await app.sees("[paste 1: 300 lines]", "AUTO")
        await app.press("enter")
        await app.sees("over")
        assert app.controller.history.run.task == f"one \n{log}"


def test_the_task_is_written_in_the_editor_and_a_missing_one_loses_nothing():
    write("ed.py", "import sys\nopen(sys.argv[1], 'a').write('from the editor\\n')")
    with Terminal(COMMAND, VISUAL=f"{sys.executable} ed.py") as terminal:
        terminal.sees("Demos")
        terminal.type("/edit\r")
        terminal.sees("from the editor")
        terminal.type("\x18")
        terminal.until(lambda: terminal.text.count("from the editor") == 2)
    with Terminal(COMMAND, VISUAL="no-such-editor") as terminal:
        terminal.sees("Demos")
        terminal.type("my draft\x18")
        terminal.sees("no-such-editor", "my draft")


@pytest.mark.parametrize("text", ['print("a\\b")\n', '{"name": "x"}'])
async def test_a_file_is_edited_as_its_text(text):
    call = f"Action: write_file(path='a.txt', content={text!r})"
    async with opened(task="Go", script=script(call, DONE)) as app:
        await app.sees("Allow write_file?")
        await app.press("e")
        await app.sees("Edit the text for a.txt")
        assert app.app.focused.text == text
        await app.press("space", "enter")
        await app.sees("Your edit gives this")
        await app.press("y")
        await app.sees("over")
    assert Path("a.txt").read_text() == f"{text} "


async def test_an_earlier_task_is_edited_and_runs_as_a_fork(serve):
    write("n.txt", "PLUM")
    server = serve(ChatServer, *(f"Final Answer: reply-{name}" for name in "abcd"))
    async with opened(**local(server)) as app:
        for task, name in [("First", "a"), ("Second @n.txt", "b"), ("Third", "c")]:
            await app.send(task)
            await app.sees(f"reply-{name}", "^n new")
        await app.select("Second")
        await app.press("e")
        await app.sees("Edit the task")
        assert app.app.focused.text == "Second @n.txt"
        await app.send(" once more")
        await app.sees("reply-d", "branch 2/2")
    sent = json.dumps(server.requests[-1])
    assert all(text in sent for text in ("reply-a", "once more", "PLUM"))
    assert not any(text in sent for text in ("reply-b", "Third"))
    titles = {item.title for item in traces.listed()}
    assert titles == {"Third", "(fork: task edited) Second @n.txt once more"}


async def test_a_mention_is_completed_loosely():
    for name in ("test_version.py", "packaging/version.py", "build/version.py", "a/values.rs"):
        write(name, "")
    write(".gitignore", "build/")
    async with opened() as app:
        await app.press(*"see", "space", *"@vers")
        await app.sees("packaging/version.py", "test_version.py")
        assert "build/" not in app.text
        await app.press("tab", *"@avrs", "tab")
        assert app.main.input.text == "see @packaging/version.py @a/values.rs "


def test_any_start_of_a_mention_is_only_text():
    write(name := "a]^-b\\[c].txt", "")
    rng = random.Random(1)
    for _ in range(200):
        letters = "".join(c for c in name if rng.random() < 0.5)
        assert name in completions(letters, Path.cwd()), letters
        assert not completions(f"{letters}\0*", Path.cwd())


def test_the_title_and_the_bell_tell_of_an_approval_and_of_a_long_runs_end():
    quick = (
        "from tui.session import controller; controller.LONG = 0; import tui.cli; tui.cli.main()"
    )
    replies = script("Action: bash('true')", DONE)
    with Terminal(sys.executable, "-c", quick, "Go", "--script", replies) as terminal:
        terminal.until(lambda: terminal.screen.title == "Waiting for you - mini-agent")
        terminal.sees("Allow bash?")
        terminal.type("y")
        terminal.until(lambda: terminal.screen.title == "Finished - mini-agent")
        terminal.until(lambda: not terminal.read(0.5))
        assert not terminal.read(1.5)  # an idle app sends nothing
        terminal.type("\x11")
        terminal.wait()
        assert terminal.output.count(b"\x1b]9;") == terminal.output.count(b"\x1b\\\a") == 2
        assert terminal.output.count(b"\x1b[23;2t") == 1


async def test_a_short_run_and_a_step_are_no_news():
    async with opened(task="Go", script=script(DONE), step=True) as app:
        await app.sees("before reply 1")
        assert app.controller.news == "Working"
        await app.press("enter")
        await app.sees("over", "^n new")
        assert app.controller.news == ""


def test_a_bare_resume_picks_by_an_answer_and_brings_the_set_up_back(serve):
    answers = ("A zebra.", "Stripes.", "A lion.")
    server = serve(ChatServer, *(f"Final Answer: {answer}" for answer in answers), key="")
    write("savanna/a.txt", "")
    mini("run", "Name one", "--workspace=savanna", "--read-only", *flags(server))
    mini("run", "Its coat?", "--continue")
    mini("run", "Name another", *flags(server))
    assert "needs an id" in mini("run", "Go", "--resume").stderr
    with Terminal(COMMAND, "--resume") as terminal:
        terminal.sees("savanna       Its coat?", "Name another")
        terminal.type("zebra")
        terminal.until(lambda: "Name another" not in terminal.text)
        terminal.type("\r")
        terminal.sees("Stripes.", "--read-only")
    with Terminal(COMMAND, "--resume") as terminal:
        terminal.sees("esc quit")
        terminal.type("\x1b")
        assert terminal.wait() == 0 and terminal.restored()


@pytest.mark.parametrize("count", [0, 9])
async def test_a_long_form_keeps_its_keys_on_the_smallest_screen(count):
    fields = tuple(Field(f"f{n}", f"field {n}") for n in range(count))
    async with opened((60, 15)) as app:
        app.main.spawn(app.main.fill(Form("Sign in", "word " * 200 + "the end", fields)))
        await app.sees("Sign in", "esc decline", "╯")
        await app.press(*(["tab"] * 8 if count else ["end"]))
        await app.sees("field 8" if count else "the end")
