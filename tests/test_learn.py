"""The course: its checks on real learners' code, its folder, its commands and its screen."""

import contextlib
import json
import re
from functools import partial
from pathlib import Path

import pytest

from agent import Agent, keys
from agent.backends import Replay
from tests.app.driver import Driver
from tests.command import COMMAND, mini, script, write
from tests.helpers import FRAGILE, collect, of
from tests.providers import KEY
from tests.terminal import Terminal
from tui.app.app import MiniAgent
from tui.app.screens.course import CourseScreen
from tui.cli import main
from tui.learn import check
from tui.learn.cases import cases_of
from tui.learn.exercises import EXERCISES
from tui.learn.folder import Folder
from tui.session.controller import Controller
from tui.settings import config

ASKED = "    return response.choices[0].message.content"
KEYWORDS = "calculator, read_note, delete_note, Action:, Final Answer:"
# The same agent in another person's style.
OTHER = """import ast, sys, openai, toolbox
def parse(reply):
    for line in reply.splitlines():
        if line.startswith("Action:"):
            call = ast.parse(line[7:].strip()).body[0].value
            return [call.func.id, call.args[0].value]
def run(task):
    text = '''calculator does sums, read_note reads a note, and delete_note deletes one.
Write Action: tool("argument"), or Final Answer: ...\\nQuestion: ''' + task + "\\n"
    for _ in range(10):
        chunks = openai.OpenAI().chat.completions.create(
            model="m", messages=[{"role": "user", "content": text}], stop="\\nObs", stream=True
        )
        reply = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        if "Final Answer:" in reply:
            return reply.rpartition("Final Answer:")[2]
        try:
            name, argument = parse(reply)
            if name.startswith("delete"):
                print("Delete", argument)
                assert sys.stdin.readline().startswith("y"), "refused"
            result = toolbox.TOOLS[name](argument)
        except Exception as error:
            result = repr(error)
        text += f"{reply}\\nObservation: {result}\\n"
    return "Sorry."
"""


async def checked(code, cases):
    return await check.Check(code, Folder(Path("course")).path, cases).unseen()


async def fault(code, *numbers):
    return (await checked(code, cases_of(*numbers))).fault


@pytest.mark.parametrize(
    ("number", "said"),
    list(
        enumerate(
            [
                "without asking the model",
                "does not mention 'calculator'",
                "It returned None",
                "was not asked again",
                "was not asked again",
                "has no `stop`",
                "still asking after 11 replies",
                "ZeroDivisionError",
                "Nobody was asked, and the note is gone",
                "TASK is ''",
            ],
            1,
        )
    ),
)
async def test_each_start_solves_the_exercise_before_and_fails_its_own(number, said):
    exercise = EXERCISES[number - 1]
    done = await checked(exercise.start, cases_of(*range(1, number + 1)))
    assert done.last.case.exercise == number and said in done.fault
    assert len(exercise.todo.split("\n")) < 10 and max(map(len, exercise.todo.split("\n"))) <= 61


async def test_the_last_solution_passes_all():
    assert await fault(EXERCISES[-1].solution, *range(1, 11)) == ""


async def test_another_right_solution_passes():
    assert await fault(OTHER, *range(1, 10)) == ""


@pytest.mark.parametrize(
    ("number", "old", "new", "said"),
    [
        (1, ASKED, "    return response", "a ChatCompletion object, which is no text"),
        (1, ASKED, "    print(response)", "Is a `return` missing?"),
        (1, ASKED, '    return "Call it otter12345."', "the model's answer is"),
        (1, ASKED, "    exit()", "exit() ended the program"),
        (1, ASKED, "    import os; os._exit(0)", "ended in the middle"),
        (1, ASKED, "    return (", "SyntaxError: '(' was never closed\nmy_agent.py, line 20"),
        (2, "system_prompt()}", f"{KEYWORDS!r}}}", "does not go on to say what it does"),
        (2, 'Action: calculator("12 * 34")', "Action:", "shows no whole call"),
        (3, "re.search", "re.match", "It returned None"),
        (4, "TOOLS[name]", 'TOOLS["calculator"]', "ValueError"),
        (4, '    messages.append({"role": "assistant", "content": reply})', "", "has no memory"),
        (4, '{"role": "assistant", "content": reply}', "reply", "a message must be a dict"),
        (4, "{act(reply)}", "408", "the model should read"),
        (5, 'reply.split("Final Answer:")[1].strip()', "reply", "Keep only what follows"),
        (6, '["Observation:"]', '["\\n"]', "too soon"),
        (7, "MAX_STEPS = 6", "MAX_STEPS = 2", "was not asked again"),
        (7, 'f"I could not finish in {MAX_STEPS} steps."', "reply", "could not finish"),
        (7, 'f"I could not finish in {MAX_STEPS} steps."', '"42"', "could not finish"),
        (9, "Error: the user did not allow that.", "Note deleted.", "Note deleted.'. Say that"),
        (8, 'f"Error: {error}"', '"Oops"', "should read 'by zero'"),
        (9, 'name == "delete_note" and ', "", "Ask only about delete_note"),
        (9, '!= "y"', '== "n"', "The answer was '', and the note is gone"),
    ],
)
async def test_a_typical_mistake_gets_its_own_message(number, old, new, said):
    assert old in (code := EXERCISES[number - 1].solution)
    assert said in await fault(code.replace(old, new), number)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("while True: print('again')", "endless loop"),
        ("re.match('(a+)+$', 'a' * 60 + 'b')", "endless loop"),
        ("__import__('time').sleep(600)", "neither asked nor returned"),
    ],
)
async def test_a_timeout_names_the_line(monkeypatch, line, said):
    monkeypatch.setattr(check, "COMPUTING" if "loop" in said else "WAITING", 1)
    text = await fault(f"import re\ntry:\n    {line}\nexcept BaseException: pass", 1)
    assert said in text and text.endswith(f"my_agent.py, line 3: {line}")


async def test_reading_the_learners_line_collects_no_garbage(monkeypatch):
    monkeypatch.setattr(check, "WAITING", 3)
    text = await fault(f"{FRAGILE}import time; time.sleep(600)", 1)
    assert text.endswith("import time; time.sleep(600)")


async def test_a_key_in_the_learners_code_reaches_no_card_and_no_teacher():
    keys.remember(KEY)
    code = EXERCISES[0].solution.replace("model=MODEL", f"model={KEY!r}")
    code = code.replace(ASKED, f"    return {KEY!r}").replace(": task}", f": task + ' {KEY}'}}")
    done = await checked(code, cases_of(1))
    assert "[key hidden]" in done.fault and KEY not in done.fault + "".join(done.last.origins)


async def test_waiting_is_not_taken_for_an_endless_loop(monkeypatch):
    monkeypatch.setattr(check, "COMPUTING", 1)
    assert await fault(f"import time\ntime.sleep(1.5)\n{EXERCISES[0].solution}", 1) == ""


@pytest.mark.parametrize("wrong", ["re.search", "re.match"])
async def test_a_print_in_parse_is_shown(wrong):
    code = EXERCISES[2].solution.replace(
        "    match = re.search", f"    print(7, reply); match = {wrong}"
    )
    checking = check.Check(code, Folder(Path("course")).path, cases_of(3))
    printed = of(await collect(checking.events(Agent(Replay([])))), "notice")
    assert "7 Thought: I need a tool" in printed[1].text
    assert bool(checking.fault) == (wrong == "re.match")


def test_a_broken_earlier_exercise_fails_a_later_one_and_check_all():
    file = Folder(Path()).file
    file.write_text(EXERCISES[8].solution)
    done = mini("learn", "check", "all")
    assert (done.returncode, done.stdout.count(": passed")) == (0, 9)
    file.write_text(EXERCISES[8].solution.replace(', stop=["Observation:"]', ""))
    later, done = mini("learn", "check", "9"), mini("learn", "check", "all")
    assert later.returncode == 1 and "Exercise 6. The stop sequence fails now" in later.stdout
    assert (done.returncode, done.stdout.count(": passed")) == (1, 5)
    assert "6. The stop sequence: failed" in done.stdout and "has no `stop`" in done.stdout


def marked(code):
    """With a comment of the learner's own in each function."""
    return re.sub(r"(?m)^def (\w+).*:$", r"\g<0>  # my \1", code)


@pytest.mark.parametrize(
    ("number", "code", "kept"),
    [
        (3, marked(EXERCISES[2].start.replace("return None", "return (")), "system_prompt ask run"),
        (7, marked(EXERCISES[6].start), "system_prompt ask parse act"),
        (4, marked(EXERCISES[3].start.replace("re.search", "re.match")), "system_prompt ask"),
        (9, marked(OTHER).replace("assert", "print,"), ""),
        (1, "import", ""),
    ],
    ids=["half written", "new variable", "earlier fault", "other style", "nothing to keep"],
)
async def test_a_skip_keeps_the_functions_that_pass(number, code, kept):
    folder = Folder(Path("course"))
    folder.file.write_text(code)
    await check.skip(EXERCISES[number - 1], folder)
    assert re.findall(r"# my (\w+)", folder.code()) == kept.split()
    assert await fault(folder.code(), *range(1, number + 1)) == ""
    assert [file.read_text() for file in Path("course/kept").iterdir()] == [code]


def test_the_teacher_sees_who_is_stuck_and_changes_nothing():
    ann = Folder(Path("ann/agent-course"))
    ann.skip(EXERCISES[0], EXERCISES[0].solution, "solution")
    ann.hint(ann.exercise)
    ann.progress.since -= 600
    for _ in range(3):
        ann.note(ann.exercise, "It is \x1b[2J wrong.")
    write("bob/progress.json", (Path(__file__).parent / "data/649e491/progress.json").read_text())
    write("cy/progress.json", "{")
    before = {file: file.stat().st_mtime_ns for file in Path().rglob("*")}
    done = mini("learn", "list", "ann", "bob", "cy", "di", "--format=jsonl")
    first, released, broken, absent = map(json.loads, done.stdout.splitlines())
    counts = {"exercise": 2, "passed": 0, "skipped": 1, "minutes": 10, "hints": 1, "failed": 3}
    assert first == {"folder": "ann", **counts, "fault": "It is \x1b[2J wrong."}
    assert (released["exercise"], released["passed"]) == (2, 1)
    assert "cannot be read" in broken["fault"] and "No course" in absent["fault"]
    table = mini("learn", "list", "ann", "di").stdout
    assert table.splitlines()[1].split()[:7] == ["ann", *map(str, counts.values())]
    assert "\x1b" not in table and "No course" in table
    assert before == {file: file.stat().st_mtime_ns for file in Path().rglob("*")}


def test_the_course_with_no_app(capsys):
    assert "There is no course" in mini("learn", "check").stderr
    assert "Exercise 1. Ask a model" in mini("learn", "mine").stdout
    file = Path("mine/my_agent.py")
    file.write_bytes(EXERCISES[0].solution.replace("\n", "\r\n").encode("utf-8-sig"))
    own, passed = file.read_bytes(), mini("learn", "check")
    assert passed.returncode == 0 and "Exercise 2." in passed.stdout
    assert mini("learn", "check", "2").returncode == 1
    for verb in ("hint", "hint", "hint", "skip", "reset", "list"):
        assert main(["learn", verb]) == 0
    said = capsys.readouterr().out
    assert said.index("A system message is") < said.index("+def system_prompt")
    assert [line.split()[-1] for line in said.splitlines()[-10:-7]] == [
        "passed",
        "skipped",
        "Action",
    ]
    assert [kept.read_bytes() for kept in Path("mine/kept").iterdir()] == [own]
    assert file.read_text() == EXERCISES[2].start
    Path("mine/progress.json").write_text(json.dumps({"current": 11}))
    assert main(["learn", "check"]) == 2 and "(current Input" in capsys.readouterr().err


def test_the_last_exercise_runs_on_the_chosen_model():
    Folder(Path()).file.write_text(EXERCISES[-1].solution)
    replies = script('Action: read_note("trip")', "Final Answer: 38 euros.")
    done = mini("learn", "check", "10", "--script", replies)
    assert done.returncode == 0 and "There are 17 of us" in done.stdout
    assert "You built:" in done.stdout


@contextlib.asynccontextmanager
async def opened(folder, **flags):
    app = MiniAgent(Controller(config.load(flags)), screen=partial(CourseScreen, folder))
    async with app.run_test(size=(80, 24), notifications=True) as pilot:
        yield Driver(app, pilot)


async def test_stepping_shows_each_requests_line_and_its_messages():
    (folder := Folder(Path("course"))).reset(EXERCISES[4])
    async with opened(folder) as course:
        await course.sees("To do", "^t step")
        await course.press("ctrl+t")
        await course.sees("before reply 1", "line 54: reply = ask(messages)", "system: You comp")
        await course.press("enter")
        await course.sees("before reply 2", "line 59: return ask(", "user: Observation: It costs")
        await course.press("escape")
        await course.sees("Not checked")
        assert course.controller.history.run.end


async def test_a_skip_asks_first_and_the_course_ends_with_a_page():
    (folder := Folder(Path("course"))).reset(EXERCISES[-1])
    async with opened(folder) as course:
        await course.sees("one argument")
        await course.press("s")
        await course.sees("Skip this exercise?")
        await course.press("n")
        await course.gone("Skip this exercise?")
        assert not folder.progress.skipped
        await course.press("s")
        await course.sees("Skip this exercise?")
        await course.press("y")
        await course.sees("now has our")
        await course.press("n")
        await course.sees("You built", "For native ones", "press F2", "by itself.")


def test_a_key_opens_the_editor_and_the_save_is_checked(monkeypatch):
    monkeypatch.setenv("VISUAL", f"cp {write('solved.py', EXERCISES[0].solution)}")
    with Terminal(COMMAND, "learn") as terminal:
        terminal.sees("To do", "e edit")
        terminal.type("e")
        terminal.sees("Passed")


async def test_the_course_in_the_app():
    async with opened(folder := Folder(Path("course"))) as course:
        await course.sees("1. Ask a model", "never asked", "To do", "edit course/my_agent.py")
        await course.press("f1")
        await course.sees("Open your file in $EDITOR")
        await course.press("f1")
        await course.gone("Open your file in $EDITOR")
        await course.press("n", "h")
        await course.sees("has not passed yet", "returns an object")
        folder.file.write_text("def run(:")
        await course.sees("Not yet", "SyntaxError")
        folder.file.write_text(EXERCISES[0].solution)
        await course.sees("Passed", "n next")
        await course.press("i")
        await course.sees("1 Request", "my cat")
        await course.press("escape", "x")
        await course.sees("kept/01-1-my_agent.py")
    assert Folder(Path("course")).progress.passed == {1}
