import asyncio
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.tools.helpers import children, error, gone, text, until, use
from tools.shell import Bash
from tools.shell.terminal import as_shown

SLEEPER = "sleep 60 & echo $! > draft; mv draft pid; echo begun; wait"


@pytest.fixture(params=[True, False], ids=["sandbox", "no sandbox"])
async def bash(request, tmp_path):
    yield (bash := Bash(tmp_path, sandbox=request.param))
    await bash.aclose()


async def test_status_and_output(bash, tmp_path):
    assert await text(bash, "pwd; printf 'a\\xff'") == f"Exit status 0.\n{tmp_path}\na\ufffd"
    assert await error(bash, "echo a; echo b >/dev/stderr; exit 3") == "Error: exit status 3.\na\nb"
    assert await error(bash, "kill -9 $$") == "Error: killed by signal 9."
    assert "NUL" in await error(bash, "a\0")
    assert "up to 3600" in await error(bash, "true", timeout=3601)
    assert bash.preview({"command": "a\nb"}) == "a\nb"
    await bash.aclose()
    assert not children()


@pytest.mark.parametrize(
    "end", ["false", "exit 1", "trap 'echo bye' EXIT; false", "set -eu; false"]
)
async def test_the_folder_and_variables_last_until_a_reset(bash, tmp_path, monkeypatch, end):
    monkeypatch.setenv("OLD", "old")
    await error(bash, f"mkdir 'a b'; cd 'a b'; export NEW=$'x=\\ny'; unset OLD; {end}")
    show = 'echo "$PWD|$NEW|$OLD"'
    assert await text(bash, show) == f"Exit status 0.\n{tmp_path}/a b|x=\ny|"
    assert bash.preview({"command": "ls"}) == f"ls\n\nIn {tmp_path}/a b"
    bash.reset()
    assert await text(bash, show) == f"Exit status 0.\n{tmp_path}||old"


async def test_a_lost_folder_or_path_or_starter_does_not_jam_it(bash, tmp_path):
    await text(bash, "mkdir a; cd a; rmdir ../a; export PATH=/nowhere")
    assert "in the workspace now" in await error(bash, "echo x > made")
    assert "ends every job" in await error(bash, "/bin/sleep 0.5; kill -9 $PPID")
    assert await text(bash, "pwd") == f"Exit status 0.\n{tmp_path}"


async def test_no_editor_or_prompt_waits(bash, monkeypatch):
    for name in ("EDITOR", "GIT_EDITOR", "GIT_ASKPASS", "PAGER"):
        monkeypatch.setenv(name, "sleep 60 #")
    await text(bash, "git init -q; git config user.name a; git config user.email a@example.org")
    assert "empty commit message" in await error(bash, "git commit --allow-empty", timeout=20)
    asks = "printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill"
    assert "prompts disabled" in await error(bash, asks, timeout=20)
    assert "No such device" in await error(bash, "read -s password < /dev/tty", timeout=20)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[1;31mFAILED\x1b(B\x1b[m\r\n1%\r5%\r99%\n", "FAILED\n99%\n"),
        ("downloading\r\x1b[Kdone", "done"),
        ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07\x1b[?25l|\b/", "link /"),
        ("tab\tand 日本語\n\n", "tab\tand 日本語\n\n"),
    ],
)
def test_output_is_what_a_terminal_would_show(printed, shown):
    assert as_shown(printed.encode()) == shown


def test_no_output_leaves_a_control_code():
    chance = random.Random(1)
    for _ in range(2000):
        printed = "".join(chance.choices(["\x1b[", *"\x1b]\r\n\b\x0719;ABCDGJKmx"], k=30))
        assert not re.search("[\x1b\r\b]", as_shown(printed.encode()))


async def test_no_input_terminal_or_keys(bash, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    monkeypatch.setenv("OTHER_API_KEY", "other")
    assert await text(bash, 'cat; echo "$OPENAI_API_KEY$OTHER_API_KEY"') == "Exit status 0."
    leads = f"exec {sys.executable} -c 'import os; print(os.getsid(0) == os.getpid())'"
    assert (await text(bash, leads)).endswith("True")


async def test_endless_output_is_stopped(bash):
    said = await error(bash, "yes")
    assert said.startswith("Error: stopped, as it printed too much.\ny\n")
    assert len(said) < 2**20 + 200


async def test_a_flood_keeps_both_ends_when_the_log_has_started_again(bash):
    flood = "echo first; yes | head -c 140000000; echo last"
    task = asyncio.create_task(use(bash, f"until [ -e go ]; do sleep 0.01; done; {flood}"))
    (job,) = await until(bash.jobs)
    Path("go").touch()
    job.copying.join(60)  # the event loop stands still, as on a busy machine
    said = (await task).text
    assert said.splitlines()[1:3] == ["first", "y"]
    assert f"[{140_000_011 - 2**20} bytes were not kept.]" in said
    assert "y\nlast" in said


async def test_long_output_keeps_both_ends(bash):
    said = await text(bash, "seq 500000")
    assert said.startswith("Exit status 0.\n1\n2\n")
    assert "bytes were not kept" in said
    assert said.endswith("\n500000")


async def test_time_limit_keeps_the_output_and_kills_the_group(bash):
    assert (
        await error(bash, SLEEPER, timeout=1)
        == "Error: stopped at the time limit of 1 seconds.\nbegun"
    )
    await until(lambda: gone(Path("pid").read_text()))


async def test_cancel_kills_the_group(bash):
    task = asyncio.create_task(bash.run(SLEEPER))
    await until(Path("pid").exists)
    task.cancel()
    await asyncio.wait([task])
    await until(lambda: gone(Path("pid").read_text()))


STARTS = ["", "set -m;", "setsid"] if sys.platform == "linux" else [""]


@pytest.mark.parametrize("start", STARTS)
async def test_the_time_limit_kills_what_starts_while_the_command_is_stopped(bash, start):
    command = f"while :; do ({start} sleep 60 & echo $! >> pids); sleep 0.005; done"
    assert "time limit" in await error(bash, command, timeout=0.5)
    await until(lambda: all(map(gone, Path("pids").read_text().split())))


@pytest.mark.parametrize("start", STARTS)
async def test_a_job_is_listed_and_logged_until_it_is_stopped(bash, start):
    job = "sh -c 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo later; sleep 60'"
    log = re.search(r"output goes to (\S+)\. ", await text(bash, f"{start} {job} &"))[1]
    assert "time limit" in await error(bash, "touch go; sleep 60", timeout=0.1)
    await until(lambda: Path(log).read_text())
    assert await text(bash, f"cat {log}") == "Exit status 0.\nlater"
    (listed,) = bash.jobs()
    assert job in listed.title
    listed.stop()
    await until(lambda: gone(Path("pid").read_text()) and not bash.jobs())


async def test_the_model_can_stop_a_job_and_a_reset_stops_the_rest(bash):
    first, second = [await text(bash, "sleep 60 &") for _ in range(2)]
    await text(bash, re.search(r"kill [\d ]+", first)[0])
    await until(lambda: len(bash.jobs()) == 1)
    bash.reset()
    log, pid = re.search(r"goes to (\S+)\. .*kill (\d+)", second).groups()
    assert gone(pid) and not os.path.exists(log)


@pytest.mark.parametrize("start", STARTS)
async def test_nothing_outlives_kill_9(start):
    command = f"{start} sleep 60 & {SLEEPER}"
    code = f"import asyncio, tools.shell; asyncio.run(tools.shell.Bash('.').run({command!r}))"
    with subprocess.Popen([sys.executable, "-c", code]) as program:
        await until(Path("pid").exists)
        family = psutil.Process(program.pid).children(recursive=True)
        program.kill()
    await until(lambda: all(gone(child.pid) for child in family))


def test_the_keeper_looks_again_after_a_listing_that_has_missed_a_process():
    """psutil gives an empty one if the starter ends at the wrong moment, about once in 100."""
    code = """
import psutil, socket, subprocess
from tools.shell import keeper

print(subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL).pid)
listings, real = [[]], psutil.Process.children
psutil.Process.children = lambda *a, **k: listings.pop() if listings else real(*a, **k)
keeper.main("logs", str(socket.socket().detach()))
"""
    said = subprocess.check_output([sys.executable, "-c", code], stdin=subprocess.DEVNULL)
    assert gone(said.split()[0])
