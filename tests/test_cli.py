import asyncio
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent import Agent, __version__
from agent.backends.base import Done
from tests.command import config, events_of, mini, script, start, wait_for, write
from tests.helpers import Scripted, collect
from tools.calculator import Calculator
from tui import demos
from tui.commands import COMMANDS
from tui.commands.usage import parse
from tui.session.conversations.script import from_run, save

TOOLS = '''
import os, pathlib, time
from agent import Tool, tool

@tool
def noisy(text: str) -> str:
    """Print, in every way."""
    print("printed")
    os.system("echo from-a-child")
    return text

class Hang(Tool):
    name = "hang"
    description = "Never return."
    def run(self) -> str:
        pathlib.Path("hanging").touch()
        time.sleep(600)
'''


def test_version():
    assert mini("--version").stdout == f"mini-agent {__version__}\n"


def test_the_top_help_fits_one_screen_and_names_every_command():
    lines = mini("--help", COLUMNS="80").stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 80
    assert set(COMMANDS) < {line.split()[0] for line in lines if line}
    assert ", ".join(demos.NAMES) in mini("demo", "--help").stdout
    assert "--presenter" in mini("--help-all").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_its_own_help_with_an_example_that_it_takes(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        parse([name, "--help"])
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    assert ("--threshold SHARE" in text) == (name == "eval")
    example = re.search(r'example: .*?mini-agent (.*?)(\)")?\n', text)[1]
    assert parse(shlex.split(example))[0].__name__ == f"tui.commands.{name}"


def test_flags_stand_anywhere_and_the_last_switch_wins():
    command, args = parse(shlex.split("--tools test --read-only run Go --no-read-only on -- --yes"))
    assert (command.__name__, args.words) == ("tui.commands.run", ["Go", "on", "--yes"])
    assert (args.tools, args.read_only, args.yes) == (["test"], False, None)


def test_the_default_demo_as_text():
    done = mini("demo", MAX_ITERATIONS="1")
    lines = done.stdout.splitlines()
    assert lines[2:4] == [
        'Action 1: search("capital of Italy")',
        "Observation 1: Rome is the capital of Italy.",
    ]
    assert {"Observation 2: 12", "Observation 3: 3"} < set(lines)
    assert lines[-2].startswith("Final Answer: The capital is **Rome**")
    assert "Tools: search, calculator, word_count" in done.stderr
    assert done.returncode == 0


def test_a_demo_imports_no_heavy_library():
    errors = mini("demo", PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.split("|")[-1].strip() for line in errors.splitlines()}
    assert "asyncio" in imported
    assert not imported & {"chardet", "markdown_it", "pydantic", "textual", "httpx2"}


def test_the_log_format():
    lines = mini("demo", "--format", "log").stdout.splitlines()
    assert '[Iter 2] ACTION: calculator({"expression": "144 / 12"})' in lines
    assert "[Iter 2] OBSERVATION: 12" in lines
    assert lines[-1].startswith("[Iter 4] FINAL: ")


@pytest.mark.parametrize("name", demos.NAMES)
def test_every_demo_plays_as_recorded(name, tmp_path):
    done = mini("demo", name, "--format", "jsonl")
    (end,) = events_of(done, "run_end")
    assert (done.returncode, end["reason"]) == (
        (3, "max_iterations") if name == "runaway" else (0, "answered")
    )
    assert end["unsupported"] == (["87%"] if name == "invented" else [])
    assert len(events_of(done, "repair")) == (name == "repair")
    assert {event["recorded"] for event in events_of(done, "observation")} == {None}
    assert not list(tmp_path.iterdir())


def test_an_invented_figure_is_marked_in_plain_output():
    assert "Not found in any observation: 87%" in mini("demo", "invented").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "What is 2 + 2?"], "--backend human"),
        (["run", "Hi", "--backend", "replay"], "cannot answer a new task"),
        (["run", "Hi", "--backend", "local"], "No local server"),
        (["run"], "no task"),
        (["demo", "nope"], "no demo 'nope'"),
        (["demo", "--max-iterations", "0"], "1 or more"),
        (["demo", "--format", "html"], "one of plain, answer, log, jsonl"),
        (["run", "Hi", "--script", "gone.json"], "Cannot read gone.json"),
        (["tools", "--only", "nope"], "no tool 'nope'"),
        (["tools", "call", "write_file", "a.txt"], "write_file("),
        (["open", "nope"], "mini-agent traces"),
        (["test", "."], "no saved runs"),
        (["compare", "one"], "--with"),
        (["traces", "--port", "banana", "--threshold", "80%"], "traces` does not take --port"),
        (["--runs", "3", "demo"], "does not take --runs"),
        (["--theme", "light", "trust"], "`mini-agent trust --help` lists its flags"),
        (["open"], "takes ID|FILE|last, as in: mini-agent open last"),
        (["doctor", "now"], "takes nothing but flags"),
        (["demo", "--share"], "needs a terminal"),
        (["completion", "csh"], "one of bash, zsh, fish"),
    ],
)
def test_wrong_usage_names_the_fix(args, message):
    done = mini(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_task_from_stdin():
    done = mini(
        "run",
        "-",
        "--script",
        script("Final Answer: ok"),
        "--format",
        "jsonl",
        stdin="Où?\r\nIci\r\n".encode("utf-8-sig"),
    )
    assert events_of(done)[0]["task"] == "Où?\nIci"


def test_a_file_called_tools_loads_and_its_printing_stays_out_of_stdout():
    replies = script("Action: noisy('a\\u001b[2J\\nFinal Answer: forged')", "Final Answer: ok")
    args = ("run", "Go", "--script", replies, "--tools", write("tools.py", TOOLS))
    done = mini(*args, "--format", "jsonl")
    assert events_of(done, "observation")[0]["printed"] == "printed\nfrom-a-child\n"
    assert "from-a-child" in done.stderr
    text = mini(*args).stdout
    assert "\x1b" not in text
    assert [line for line in text.splitlines() if line.startswith("Final")] == ["Final Answer: ok"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ndef f(:", "line 2: SyntaxError"),
        ("\n\n1 / 0", "line 3: ZeroDivisionError"),
        ("x = 1", "has no tools"),
    ],
)
def test_a_broken_tools_file(code, message):
    done = mini("tools", "--tools", write("mine.py", code))
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_hung_tool_cleanly(number):
    with start(
        "run",
        "Go",
        "--script",
        script("Action: hang()"),
        "--tools",
        write("t.py", TOOLS),
        "--format",
        "jsonl",
    ) as process:
        wait_for(Path("hanging").exists)
        process.send_signal(number)
        out, errors = process.communicate()
    assert (process.returncode, json.loads(out.splitlines()[-1])["reason"]) == (130, "cancelled")
    assert "Traceback" not in errors


def test_a_closed_pipe_ends_the_run_with_a_whole_trace():
    with start("demo", "--trace", "t.jsonl") as process:
        process.stdout.close()
        errors = process.stderr.read()
    assert "Error" not in errors
    assert json.loads(Path("t.jsonl").read_text().splitlines()[-1])["reason"] == "cancelled"


@pytest.mark.parametrize(
    ("flags", "rules", "written"),
    [
        ([], "", False),
        (["--yes"], "", True),
        ([], '"write_*" = "allow"', True),
        (["--yes"], 'write_file = "deny"', False),
        (["--yes", "--read-only"], "", False),
    ],
)
def test_approval_without_a_terminal(flags, rules, written):
    config(f"[approval]\n{rules}")
    replies = script("Action: write_file('a.txt', 'hi')", "Final Answer: ok")
    done = mini("run", "Go", "--script", replies, *flags, stdin=b"y\n")
    assert Path("a.txt").exists() == written
    assert ("--yes" in done.stderr) == (not flags and not rules)


def test_tools_lists_narrows_and_calls():
    listed = mini("tools", "--only", "calculator,bash").stdout
    assert ("calculator(" in listed, "asks first" in listed, "search(" in listed) == (
        True,
        True,
        False,
    )
    assert mini("tools", "call", "calculator", '{"expression": "2^10"}').stdout == "1024\n"
    assert mini("tools", "call", "calculator", "1 / 0").returncode == 1


def test_you_are_the_model_on_stdin():
    typed = b"Thought: Sum.\nAction: calculator('6 * 7')\nFinal Answer: 42\n"
    done = mini("run", "Six sevens?", "--backend", "human", stdin=typed)
    assert "Observation 1: 42\nFinal Answer: 42" in done.stdout
    assert done.stderr.count("- word_count(") == 1


def test_doctor_names_what_is_missing_and_never_a_key():
    done = mini("doctor", "--backend", "anthropic", OPENAI_API_KEY="sk-doctor-secret")
    assert "openai      its key is set" in done.stdout
    assert "Set ANTHROPIC_API_KEY" in done.stdout
    assert "secret" not in done.stdout + done.stderr
    assert done.returncode == 1


def test_traces_are_listed_opened_and_compared():
    one, other = (
        events_of(mini("demo", name, "--format", "jsonl"))[-1]["trace"]
        for name in ("capital", "parallel")
    )
    assert [line[:8] for line in mini("traces").stdout.splitlines()] == [other, one]
    assert mini("traces", "digital").stdout.count("\n") == 1
    assert mini("open", one[:6]).stdout == mini("demo", "--no-trace").stdout
    compared = mini("compare", one, other).stdout
    assert (compared.count("first difference"), "4 steps" in compared, "2 steps" in compared) == (
        1,
        True,
        True,
    )
    assert "do not differ" in mini("compare", one, one).stdout


def test_a_saved_run_fails_with_a_diff_and_update_accepts_it():
    saved = {
        "version": 1,
        "task": "Go",
        "steps": [{"reply": "Action: calculator('1 + 1')", "observations": ["3"]}],
    }
    write("replays/sum.json", json.dumps(saved))
    done = mini("test", "replays")
    assert (done.returncode, "-3\n+2" in done.stdout) == (1, True)
    assert mini("test", "replays", "--update").returncode == 0
    assert mini("test", "replays").stdout.endswith("1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("reply", "message"),
    [("Action: bash('touch ran')", "needs approval"), ("Action: gone()", "--tools")],
)
def test_a_saved_run_that_cannot_run_fails_and_is_never_updated(reply, message):
    text = json.dumps(
        {"version": 1, "task": "Go", "steps": [{"reply": reply, "observations": ["fine"]}]}
    )
    done = mini("test", write("saved.json", text), "--update")
    assert (done.returncode, message in done.stdout) == (1, True)
    assert (Path("saved.json").read_text(), Path("ran").exists()) == (text, False)


def test_assert_replay_works_beside_a_file_called_tools():
    steps = [{"reply": "Action: noisy('a')", "observations": ["a"]}]
    write("saved.json", json.dumps({"version": 1, "task": "Go", "steps": steps}))
    write("tools.py", TOOLS)
    code = "import tools, tui.testing; tui.testing.assert_replay('saved.json', [tools.noisy])"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_rule_makes_any_tool_ask():
    config('[approval]\ncalculator = "ask"')
    done = mini("run", "Go", "--script", script("Action: calculator('1 + 1')"))
    assert "Observation 1: [denied]" in done.stdout


def test_a_run_that_was_cut_off_and_stuck_still_saves_as_a_passing_test():
    cut_off = ["Action: calculator('1')", Done("length")]
    model = Scripted(cut_off, *["Action: calculator('2')"] * 4, "Final Answer: ok")
    agent = Agent(model, [Calculator()], max_iterations=9)
    assert agent.run("Go").reason == "stuck"
    asyncio.run(collect(agent.resume()))
    saved = from_run("", agent.history.run)
    assert len(saved.replies) == 5
    save(saved, Path("saved.json"))
    assert mini("test", "saved.json").returncode == 0
