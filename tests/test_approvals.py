"""What asks and what runs at once: the sandbox's way out, auto mode, and files that run later."""

import subprocess
from pathlib import Path

import pytest

from agent import Agent, Decision
from agent.backends import Replay
from tests.app.driver import opened
from tests.command import COMMAND, config, events_of, mini, script, write
from tests.terminal import Terminal
from tests.tools.helpers import gone
from tools.files import WriteFile
from tools.shell.sandbox import Sandbox

DONE = "Final Answer: over"
OUTSIDE = "bash(command='touch made', outside=True)"


def actions(*calls):
    return script(*(f"Action: {call}" for call in calls), DONE)


def denials(calls, *flags):
    done = mini("run", "Go", "--script", actions(*calls), "--format", "jsonl", *flags)
    return [seen["denied"] for seen in events_of(done, "observation")], done.stderr


@pytest.mark.parametrize(
    ("rule", "flags", "runs"),
    [
        ("", ["--yes"], False),
        ('bash = "allow"', ["--auto"], False),
        ('"bash:touch" = "allow"', [], True),
        ("", ["--yes", "--no-sandbox"], True),
        ("", ["--auto", "--no-sandbox"], False),
    ],
)
def test_what_lets_a_command_out(rule, flags, runs):
    config(f"[approval]\n{rule}")
    _, said = denials([OUTSIDE], *flags)
    assert Path("made").exists() is runs
    assert ('"bash:touch made" = "allow"' in said) is not (runs or "--no-sandbox" in flags)


def test_a_rule_lets_no_command_out_after_the_path_has_changed():
    config('[approval]\n"bash:touch" = "allow"')
    assert denials(["bash('export PATH=.:$PATH')", OUTSIDE], "--yes")[0] == [False, True]


def test_auto_lets_through_what_is_contained_unless_a_rule_asks():
    config('[approval]\n"bash:rm" = "ask"')
    write("t.py", 'from agent import tool\n@tool(changes=True)\ndef own():\n    "Do it."\n')
    calls = "write_file('a', 'x')", "bash('touch b')", "bash('rm a')", "own()"
    assert denials(calls, "--auto", "--tools", "t.py")[0] == [False, False, True, True]


def test_auto_cannot_lose_the_history_that_undo_does_not_cover():
    config('[approval]\n"bash:git add" = "allow"')
    subprocess.run("git init -q && git init -q inner && touch a", shell=True, check=True)
    commands = "rm -rf .git inner/.git", "git status", "git add a", "git rm --cached a"
    replies = actions(*(f"bash({command!r})" for command in commands))
    seen = events_of(
        mini("run", "Go", "--script", replies, "--auto", "--format=jsonl"), "observation"
    )
    assert [each["ok"] for each in seen] == [False, True, True, False]
    assert "outside=true" in seen[-1]["text"] and Path("inner/.git/HEAD").exists()


def test_a_file_that_runs_code_later_always_asks():
    subprocess.run("git init -q && git config core.hooksPath hooks", shell=True, check=True)
    Path("link").symlink_to(".git")
    Path(".envrc").symlink_to("plain")
    config('[approval]\nwrite_file = "allow"')
    write("t.py", 'from agent import tool\n@tool\ndef own():\n    "Do it."\n')
    names = "link/config", ".git/hooks/x", "hooks/x", "sub/.ENV", "plain", "t.py", ".gitignore"
    calls = [f"write_file(path={name!r}, content='#', append=True)" for name in names]
    flags = "--yes", "--tools", "t.py", "--max-iterations", "9"
    assert denials(calls, *flags)[0] == [True] * 6 + [False]


def test_a_hook_that_rewrites_arguments_sees_the_new_diff_and_rewrites_once():
    previews = []

    def hook(pause):
        if pause.action:
            previews.append(pause.preview)
            return Decision(args={"path": "a", "content": pause.action.args["content"] + "!"})
        return None

    Agent(Replay(["Action: write_file('a', 'x')", DONE]), [WriteFile(Path())], hook=hook).run("Go")
    assert ["+x!" in preview for preview in previews] == [False, True]
    assert Path("a").read_text() == "x!"


def test_one_key_turns_auto_on_in_run():
    replies = actions("bash('touch a')", "write_file('b', 'x')", OUTSIDE)
    with Terminal(COMMAND, "run", "Go", "--script", replies) as terminal:
        terminal.sees("Allow bash?", "[u] auto")
        terminal.type("u\n")
        terminal.sees("It runs OUTSIDE the sandbox")
        terminal.type("a\ny\n")  # "always" is not on offer
        assert terminal.wait() == 0
    assert all(Path(name).exists() for name in ("a", "b", "made"))


async def test_auto_in_the_app_asks_again_for_what_undo_will_not_cover():
    replies = actions("bash('touch a')", "bash('touch b')", OUTSIDE, "bash('touch c')")
    async with opened(task="Go", script=replies) as app:
        await app.sees("u auto")
        await app.press("u")
        await app.sees("AUTO", "Allow bash outside the sandbox?", "all your rights")
        assert Path("b").exists() and "ANY command" not in app.text
        app.controller.toolbox.approvals.uncovered = lambda: "Undo will not cover this."
        await app.press("y")
        await app.sees("Allow bash?", "Undo will not cover this.")
        await app.press("f6")
        await app.gone("AUTO")
    assert not Path("c").exists()


async def test_where_no_sandbox_is_possible_the_question_says_so(monkeypatch):
    def start(self):
        raise OSError("this system has none")

    monkeypatch.setattr(Sandbox, "start", start)
    replies = actions("bash('touch a')", "bash('touch b')")
    async with opened(task="Go", script=replies, yes=True) as app:
        await app.sees("No sandbox is possible here (this system has none)")
        await app.press("a")
        await app.sees("over")
    assert Path("b").exists()


async def test_the_app_stops_a_job_and_a_new_conversation_stops_the_rest():
    replies = actions(*(f"bash('sleep 6{n} & echo $! > {n}')" for n in (1, 2)))
    async with opened(task="Go", script=replies, yes=True) as app:
        await app.sees("over")
        await app.send("/jobs")
        await app.sees("stop it", "sleep 61", "sleep 62")
        await app.press("enter")
        await app.gone("sleep 61")
        assert gone(Path("1").read_text()) and not gone(Path("2").read_text())
        await app.press("escape", "ctrl+n")
        await app.until(lambda: gone(Path("2").read_text()))


async def test_the_question_points_out_an_id_with_no_source():
    code = (
        'from agent import tool\n@tool(changes=True)\ndef cancel(order_id: str):\n    "Cancel."\n'
    )
    replies = actions("cancel('A-1234')")
    async with opened(task="Cancel my order", script=replies, tools=write("t.py", code)) as app:
        await app.sees("Allow cancel?", '│ No source for order_id="A-1234"')
