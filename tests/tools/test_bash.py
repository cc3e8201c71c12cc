import asyncio
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.tools.helpers import children, error, gone, text, until
from tools.shell import Bash

SLEEPER = "sleep 60 & echo $! > draft; mv draft pid; echo begun; wait"


async def test_status_and_output(tmp_path):
    bash = Bash(tmp_path)
    assert await text(bash, "pwd; printf 'a\\xff'") == f"Exit status 0.\n{tmp_path}\na\ufffd"
    assert await error(bash, "echo no >&2; exit 3") == "Error: exit status 3.\nno"
    assert await error(bash, "kill -9 $$") == "Error: killed by signal 9."
    assert "NUL" in await error(bash, "a\0")
    assert bash.preview({"command": "a\nb"}) == "a\nb"
    assert not children()


async def test_no_input_terminal_or_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-a-test")
    monkeypatch.setenv("OTHER_API_KEY", "other")
    bash = Bash(tmp_path)
    assert await text(bash, 'cat; echo "$OPENAI_API_KEY$OTHER_API_KEY"') == "Exit status 0."
    leads = f"exec {sys.executable} -c 'import os; print(os.getsid(0) == os.getpid())'"
    assert (await text(bash, leads)).endswith("True")


async def test_endless_output_is_stopped(tmp_path):
    said = await error(Bash(tmp_path), "yes")
    assert said.startswith("Error: stopped, as it printed too much.\ny\n")
    assert len(said) < 2**20 + 200


async def test_long_output_keeps_both_ends(tmp_path):
    said = await text(Bash(tmp_path), "seq 500000")
    assert said.startswith("Exit status 0.\n1\n2\n")
    assert "bytes were not kept" in said
    assert said.endswith("\n500000")


async def test_time_limit_keeps_the_output_and_kills_the_group(tmp_path):
    bash = Bash(tmp_path)
    bash.seconds = 1
    assert await error(bash, SLEEPER) == "Error: stopped at the time limit of 1 seconds.\nbegun"
    await until(lambda: gone(Path("pid").read_text()))


async def test_cancel_kills_the_group(tmp_path):
    task = asyncio.create_task(Bash(tmp_path).run(SLEEPER))
    await until(Path("pid").exists)
    task.cancel()
    await asyncio.wait([task])
    await until(lambda: gone(Path("pid").read_text()))


@pytest.mark.parametrize("start", ["", "set -m;"] if sys.platform == "linux" else [""])
async def test_a_background_job_ends_with_its_command(tmp_path, start):
    pid = (await text(Bash(tmp_path), f"{start} sleep 60 & echo $!")).split()[-1]
    await until(lambda: gone(pid))


async def test_nothing_outlives_kill_9():
    code = f"import asyncio, tools.shell; asyncio.run(tools.shell.Bash('.').run({SLEEPER!r}))"
    with subprocess.Popen([sys.executable, "-c", code]) as program:
        await until(
            lambda: Path("pid").exists() and len(psutil.Process(program.pid).children()) == 2
        )
        family = psutil.Process(program.pid).children(recursive=True)
        program.kill()
    await until(lambda: all(gone(child.pid) for child in family))
