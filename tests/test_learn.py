"""The course: its checks on real learners' code, its folder, its commands and its screen."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from agent import Agent
from agent.backends import Replay
from tests.app.driver import Driver
from tests.command import mini, script
from tests.helpers import collect
from tui.app.app import MiniAgent
from tui.app.screens.course import CourseScreen
from tui.cli import main
from tui.learn import check
from tui.learn.cases import CASES
from tui.learn.exercises import EXERCISES
from tui.learn.folder import Folder
from tui.session.controller import Controller
from tui.settings import config

ASKED = "    return response.choices[0].message.content"
# The same agent in another person's style.
OTHER = """import ast, sys, openai, toolbox
def parse(reply):
    for line in reply.splitlines():
        if line.startswith("Action:"):
            call = ast.parse(line[7:].strip()).body[0].value
            return [call.func.id, call.args[0].value]
def run(task):
    text = f"Tools: {list(toolbox.TOOLS)}. Write Action: or Final Answer:\\nQuestion: {task}\\n"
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
    checking = check.Check(code, Folder(Path("course")).path, cases)
    await collect(checking.events(Agent(Replay([]))))
    return checking.fault and checking.fault.text


async def fault(code, *numbers):
    text = await checked(code, [case for number in numbers for case in CASES[number - 1]()])
    return text and text.partition("Happened: ")[2]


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
    exercise, before = EXERCISES[number - 1], CASES[number - 2]() if number > 1 else []
    own = [replace(case, expected="its own") for case in CASES[number - 1]()]
    text = await checked(exercise.start, before + own)
    assert text.startswith("Expected: its own") and said in text
    assert len(exercise.todo.split("\n")) < 10 and max(map(len, exercise.todo.split("\n"))) <= 61


async def test_the_last_solution_passes_all():
    assert await fault(EXERCISES[-1].solution, *range(1, 11)) is None


async def test_another_right_solution_passes():
    assert await fault(OTHER, *range(1, 10)) is None


@pytest.mark.parametrize(
    ("number", "old", "new", "said"),
    [
        (1, ASKED, "    return response", "a ChatCompletion object, which is no text"),
        (1, ASKED, "    print(response)", "Is a `return` missing?"),
        (1, ASKED, '    return "Call it otter12345."', "the model's answer is"),
        (1, ASKED, "    exit()", "exit() ended the program"),
        (1, ASKED, "    import os; os._exit(0)", "ended in the middle"),
        (1, ASKED, "    return (", "SyntaxError: '(' was never closed\nmy_agent.py, line 20"),
        (3, "re.search", "re.match", "It returned None"),
        (4, "TOOLS[name]", 'TOOLS["calculator"]', "ValueError"),
        (4, '    messages.append({"role": "assistant", "content": reply})', "", "has no memory"),
        (4, "{act(reply)}", "408", "the model should read"),
        (5, 'reply.split("Final Answer:")[1].strip()', "reply", "Keep only what follows"),
        (6, '["Observation:"]', '["\\n"]', "too soon"),
        (7, "MAX_STEPS = 6", "MAX_STEPS = 2", "was not asked again"),
        (7, 'f"I could not finish in {MAX_STEPS} steps."', "reply", "Say that it could not"),
        (8, 'f"Error: {error}"', '"Oops"', "should read 'by zero'"),
        (9, 'name == "delete_note" and ', "", "Ask only about delete_note"),
        (9, '!= "y"', '== "n"', "The answer was '', and the note is gone"),
    ],
)
async def test_a_typical_mistake_gets_its_own_message(number, old, new, said):
    assert old in (code := EXERCISES[number - 1].solution)
    assert said in await fault(code.replace(old, new), number)


async def test_an_endless_loop_is_stopped_even_if_it_prints(monkeypatch):
    monkeypatch.setattr(check, "PATIENCE", 0.5)
    assert "endless loop" in await fault("while True: print('again')", 1)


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


async def test_the_course_in_the_app():
    folder = Folder(Path("course"))
    app = MiniAgent(Controller(config.load({})), screen=partial(CourseScreen, folder))
    async with app.run_test(size=(80, 24), notifications=True) as pilot:
        course = Driver(app, pilot)
        await course.sees("1. Ask a model", "never asked", "To do", "edit course/my_agent.py")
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
